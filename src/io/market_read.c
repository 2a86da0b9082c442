#include <inttypes.h>

#include "base/arena.h"
#include "io/market.h"

typedef enum { OBJECT, FORMAT, FIELD, SYMMETRY, PROPERTY_COUNT } property;
enum { MATRIX, VECTOR };
enum { COORDINATE, ARRAY };
enum { REAL, PATTERN, COMPLEX };

/* Each row takes memory, though an empty one takes no text. */
enum { MOST_EMPTY_ROWS = 1 << 27 };

static const struct {
    const char *word;
    property sets;
    int32_t value;
} BANNER_WORDS[] = {
    {"matrix", OBJECT, MATRIX},
    {"vector", OBJECT, VECTOR},
    {"coordinate", FORMAT, COORDINATE},
    {"array", FORMAT, ARRAY},
    {"real", FIELD, REAL},
    {"double", FIELD, REAL},
    {"integer", FIELD, REAL},
    {"unsigned-integer", FIELD, REAL},
    {"pattern", FIELD, PATTERN},
    {"complex", FIELD, COMPLEX},
    {"general", SYMMETRY, HLM_MARKET_GENERAL},
    {"symmetric", SYMMETRY, HLM_MARKET_SYMMETRIC},
    {"hermitian", SYMMETRY, HLM_MARKET_SYMMETRIC},
    {"skew-symmetric", SYMMETRY, HLM_MARKET_SKEW},
};

typedef struct {
    hlm_scanner *scanner;
    hlm_market_file *file;
    int32_t dimensions; /* 1 for a vector, whose lines name no column */
    bool has_values;
    int64_t promised; /* entries */
} market_reader;

static bool is_banner(const char *line) {
    const size_t marks = strspn(line, "%");
    return marks > 0 &&
           hlm_begins_in_any_case(line + marks + strspn(line + marks, " \t"), "matrixmarket");
}

bool hlm_market_claims(const char *head) {
    for (; *head == '%' || *head == '#'; head += strspn(head, " \t\r\n")) {
        if (is_banner(head)) return true;
        head += strcspn(head, "\r\n");
    }
    return false;
}

static bool has_field(hlm_scanner *scanner) {
    return hlm_scan_has_field(scanner) && *scanner->at != '%';
}

static bool next_line(hlm_scanner *scanner) {
    while (hlm_scan_line(scanner))
        if (has_field(scanner)) return true;
    return false;
}

static hlm_status find_banner(hlm_scanner *scanner) {
    while (hlm_scan_line(scanner)) {
        if (!hlm_scan_has_field(scanner)) continue;
        if (is_banner(scanner->at)) {
            scanner->at += strspn(scanner->at, "% \t") + strlen("MatrixMarket");
            return HLM_OK;
        }
        if (*scanner->at != '%') break;
    }
    HLM_TRY(scanner->status);
    return hlm_scan_refuse(scanner, "there is no Matrix Market banner; begin a matrix with one, "
                                    "such as \"%%%%MatrixMarket matrix coordinate real general\", "
                                    "or give a pose graph or a bundle to helmert solve");
}

static hlm_status read_banner_word(hlm_scanner *scanner, int32_t *banner) {
    const hlm_word word = hlm_scan_word(scanner);
    for (int32_t i = 0; i < HLM_COUNT_OF(BANNER_WORDS); i++) {
        int32_t *value = &banner[BANNER_WORDS[i].sets];
        if (*value != HLM_NONE || word.length != strlen(BANNER_WORDS[i].word) ||
            !hlm_begins_in_any_case(word.text, BANNER_WORDS[i].word))
            continue;
        *value = BANNER_WORDS[i].value;
        return HLM_OK;
    }
    const hlm_quote quote = hlm_quote_word(word);
    return hlm_scan_refuse(scanner,
                           "\"%s\" has no place in the banner; write matrix, then coordinate or "
                           "array, then real, integer or pattern, then general, symmetric or "
                           "skew-symmetric",
                           quote.text);
}

static hlm_status read_banner(market_reader *reader) {
    hlm_scanner *scanner = reader->scanner;
    HLM_TRY(find_banner(scanner));
    int32_t banner[PROPERTY_COUNT] = {HLM_NONE, HLM_NONE, HLM_NONE, HLM_NONE};
    while (has_field(scanner)) HLM_TRY(read_banner_word(scanner, banner));
    if (banner[FORMAT] == HLM_NONE)
        return hlm_scan_refuse(scanner, "the banner names no format; add coordinate or array");
    if (banner[FIELD] == COMPLEX)
        return hlm_scan_refuse(scanner, "the matrix is complex, and Helmert's are real; write "
                                        "A + iB as the real matrix [A -B; B A]");
    if (banner[FIELD] == PATTERN && banner[FORMAT] == ARRAY)
        return hlm_scan_refuse(scanner, "an array cannot be a pattern; correct the banner");
    reader->dimensions = banner[OBJECT] == VECTOR ? 1 : 2;
    reader->has_values = banner[FIELD] != PATTERN;
    reader->file->is_array = banner[FORMAT] == ARRAY;
    if (banner[SYMMETRY] != HLM_NONE)
        reader->file->symmetry = (hlm_market_symmetry)banner[SYMMETRY];
    return HLM_OK;
}

/* The row at which an array's column begins. */
static int32_t first_row(const hlm_market_file *file, int32_t column) {
    return file->symmetry == HLM_MARKET_GENERAL ? 0 : column + (file->symmetry == HLM_MARKET_SKEW);
}

static hlm_status read_sizes(market_reader *reader) {
    hlm_scanner *scanner = reader->scanner;
    hlm_market_file *file = reader->file;
    const int32_t fields = reader->dimensions + !file->is_array;
    uint64_t sizes[3] = {0};
    if (!next_line(scanner) || hlm_scan_unsigned(scanner, fields, sizes) < fields ||
        has_field(scanner)) {
        HLM_TRY(scanner->status);
        return hlm_scan_refuse(scanner,
                               "the line of sizes is missing or wrong; give the number of rows%s%s "
                               "after the banner, as whole numbers",
                               reader->dimensions == 2 ? ", of columns" : "",
                               file->is_array ? "" : ", of entries");
    }
    const uint64_t rows = sizes[0], columns = reader->dimensions == 2 ? sizes[1] : 1;
    uint64_t promised = file->is_array ? rows * columns : sizes[fields - 1];
    if (rows >= INT32_MAX || columns >= INT32_MAX || promised >= INT32_MAX)
        return hlm_scan_refuse(scanner, "the matrix is too large; keep its rows, columns and "
                                        "entries below 2^31 - 1");
    if (file->symmetry != HLM_MARKET_GENERAL && rows != columns)
        return hlm_scan_refuse(scanner,
                               "a matrix of %" PRIu64 " x %" PRIu64 " has no symmetry; correct the "
                               "sizes, or write general in the banner",
                               rows, columns);
    if (file->is_array && file->symmetry != HLM_MARKET_GENERAL)
        promised = HLM_TRIANGLE(rows) - (file->symmetry == HLM_MARKET_SKEW ? rows : 0);
    if (HLM_MAX(rows, columns) > promised + MOST_EMPTY_ROWS)
        return hlm_scan_refuse(scanner,
                               "the matrix has over 2^27 more rows or columns than entries; "
                               "correct the sizes, or leave the empty ones out");
    file->rows = (int32_t)rows, file->columns = (int32_t)columns;
    reader->promised = (int64_t)promised;
    return HLM_OK;
}

static hlm_status refuse_fields(const market_reader *reader, const char *fault) {
    const char *place = reader->dimensions == 2 ? "a row and a column" : "a row";
    const char *value = reader->has_values ? ", then one value" : " alone";
    if (reader->file->is_array) place = "", value = "one value";
    return hlm_scan_refuse(reader->scanner,
                           "the line has too %s fields; by the banner, each must hold %s%s", fault,
                           place, value);
}

static hlm_status read_place(const market_reader *reader, hlm_market_entry *entry) {
    hlm_scanner *scanner = reader->scanner;
    const hlm_market_file *file = reader->file;
    uint64_t place[2] = {1, 1};
    if (hlm_scan_unsigned(scanner, reader->dimensions, place) < reader->dimensions) {
        if (!has_field(scanner)) return refuse_fields(reader, "few");
        const hlm_quote quote = hlm_quote_word(hlm_scan_word(scanner));
        return hlm_scan_refuse(scanner,
                               "\"%s\" is not an index; write whole numbers from 1, with blanks "
                               "alone between fields",
                               quote.text);
    }
    if (place[0] - 1 >= (uint64_t)file->rows || place[1] - 1 >= (uint64_t)file->columns)
        return hlm_scan_refuse(scanner,
                               "entry (%" PRIu64 ", %" PRIu64 ") is outside the matrix of %d x %d; "
                               "count rows and columns from 1, or correct the sizes",
                               place[0], place[1], file->rows, file->columns);
    entry->row = (int32_t)place[0] - 1, entry->column = (int32_t)place[1] - 1;
    return HLM_OK;
}

static hlm_status read_entry(const market_reader *reader, hlm_market_entry *entry) {
    hlm_scanner *scanner = reader->scanner;
    if (!reader->file->is_array) HLM_TRY(read_place(reader, entry));
    if (reader->has_values && hlm_scan_reals(scanner, 1, &entry->value) < 1)
        return has_field(scanner) ? hlm_scan_refuse_real(scanner) : refuse_fields(reader, "few");
    if (has_field(scanner)) return refuse_fields(reader, "many");
    if (reader->file->symmetry == HLM_MARKET_SKEW && entry->row == entry->column &&
        entry->value != 0)
        return hlm_scan_refuse(scanner, "a skew-symmetric matrix has a zero diagonal; remove the "
                                        "entry, or correct the banner");
    return HLM_OK;
}

hlm_status hlm_market_read(hlm_scanner *scanner, hlm_market_file *file) {
    market_reader reader = {.scanner = scanner, .file = file};
    file->name = scanner->name;
    HLM_TRY(read_banner(&reader));
    HLM_TRY(read_sizes(&reader));
    hlm_market_entry entry = {.row = first_row(file, 0), .value = 1};
    while (next_line(scanner)) {
        if (file->count == reader.promised)
            return hlm_scan_refuse(scanner,
                                   "there are more than the %" PRId64 " entries that the sizes "
                                   "promise; correct the sizes, or remove the rest",
                                   reader.promised);
        HLM_TRY(read_entry(&reader, &entry));
        if (!hlm_reserve(&file->entries, &file->capacity, file->count + 1, sizeof entry))
            return HLM_FAIL_MEMORY(scanner->error);
        file->entries[file->count++] = entry;
        if (file->is_array && ++entry.row == file->rows)
            entry.row = first_row(file, ++entry.column);
    }
    HLM_TRY(scanner->status);
    if (file->count == reader.promised) return HLM_OK;
    return hlm_scan_refuse(scanner,
                           "the file ends after %" PRId64 " of its %" PRId64 " entries; copy or "
                           "download it again, or correct the sizes",
                           file->count, reader.promised);
}
