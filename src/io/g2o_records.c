/* The table of records, and the fields of one line. */
#include <stdlib.h>

#include "io/dialects.h"

#define TAG(text) text, sizeof(text) - 1

// clang-format off
static const hlm_g2o_record RECORDS[] = {
    /*                                           ids, values, information */
    {TAG("EDGE_SE2"),            HLM_G2O_EDGE,   2, 3, 6,  HLM_SE2_BETWEEN,        HLM_FROM_G2O},
    {TAG("EDGE_SE3:QUAT"),       HLM_G2O_EDGE,   2, 7, 21, HLM_SE3_BETWEEN,        HLM_FROM_G2O},
    {TAG("VERTEX_SE2"),          HLM_G2O_VERTEX, 1, 3, 0,  HLM_SE2,                HLM_FROM_G2O},
    {TAG("VERTEX_SE3:QUAT"),     HLM_G2O_VERTEX, 1, 7, 0,  HLM_SE3,                HLM_FROM_G2O},
    {TAG("VERTEX_XY"),           HLM_G2O_VERTEX, 1, 2, 0,  HLM_VECTOR,             HLM_FROM_G2O},
    {TAG("VERTEX_TRACKXYZ"),     HLM_G2O_VERTEX, 1, 3, 0,  HLM_VECTOR,             HLM_FROM_G2O},
    {TAG("EDGE_SE2_XY"),         HLM_G2O_EDGE,   2, 2, 3,  HLM_SE2_POINT,          HLM_FROM_G2O},
    {TAG("EDGE_PRIOR_SE2"),      HLM_G2O_EDGE,   1, 3, 6,  HLM_SE2_PRIOR,          HLM_FROM_G2O},
    {TAG("EDGE_PRIOR_SE2_XY"),   HLM_G2O_EDGE,   1, 2, 3,  HLM_SE2_POSITION_PRIOR, HLM_FROM_G2O},
    {TAG("EDGE_PRIOR_XY"),       HLM_G2O_EDGE,   1, 2, 3,  HLM_POINT2_PRIOR,       HLM_FROM_G2O},
    {TAG("EDGE_SE3_TRACKXYZ"),   HLM_G2O_EDGE,   3, 3, 6,  HLM_SE3_POINT,          HLM_FROM_G2O},
    {TAG("EDGE_SE3_PRIOR"),      HLM_G2O_EDGE,   2, 7, 21, HLM_SE3_PRIOR,          HLM_FROM_G2O},
    {TAG("EDGE_SE3_XYZ_PRIOR"),  HLM_G2O_EDGE,   2, 3, 6,  HLM_SE3_POSITION_PRIOR, HLM_FROM_G2O},
    {TAG("EDGE_POINTXYZ_PRIOR"), HLM_G2O_EDGE,   1, 3, 6,  HLM_POINT3_PRIOR,       HLM_FROM_G2O},
    {TAG("EDGE_SIM3:EXPMAP"),    HLM_G2O_EDGE,   2, 7, 28, HLM_SIM3_BETWEEN,       HLM_FROM_G2O},
    {TAG("VERTEX_SIM3:EXPMAP"),  HLM_G2O_VERTEX, 1, 7, 4,  HLM_SIM3,               HLM_FROM_G2O},
    {TAG("PARAMS_SE3OFFSET"),    HLM_G2O_OFFSET, 1, 7, 0,  0,                      HLM_FROM_G2O},
    {TAG("FIX"),                 HLM_G2O_FIX,    0, 0, 0,  0,                      HLM_FROM_G2O},
    {TAG("EDGE2"),               HLM_G2O_EDGE,   2, 3, 6,  HLM_SE2_BETWEEN,        HLM_FROM_EITHER},
    {TAG("EDGE3"),               HLM_G2O_EDGE,   2, 7, 21, HLM_SE3_BETWEEN,        HLM_FROM_EITHER},
    {TAG("VERTEX2"),             HLM_G2O_VERTEX, 1, 3, 0,  HLM_SE2,                HLM_FROM_EITHER},
    {TAG("VERTEX3"),             HLM_G2O_VERTEX, 1, 7, 0,  HLM_SE3,                HLM_FROM_EITHER},
    {TAG("ODOMETRY"),            HLM_G2O_EDGE,   2, 3, 6,  HLM_SE2_BETWEEN,        HLM_FROM_ISAM},
    {TAG("LANDMARK"),            HLM_G2O_EDGE,   2, 2, 3,  HLM_SE2_POINT,          HLM_FROM_ISAM},
    {TAG("EDGE"),                HLM_G2O_EDGE,   2, 3, 6,  HLM_SE2_BETWEEN,        HLM_FROM_EITHER},
    {TAG("VERTEX"),              HLM_G2O_VERTEX, 1, 3, 0,  HLM_SE2,                HLM_FROM_EITHER},
};
// clang-format on

/* Sensor payloads and annotations. So is any tag that ends in _DATA, unless it is an edge's. */
static const char *const CARRIED_TAGS[] = {"EQUIV",     "ROBOTLASER1", "ROBOTLASER2",   "RAWLASER1",
                                           "RAWLASER2", "RAWLASER3",   "RAWLASER4",     "FLASER",
                                           "RLASER",    "VERTEX_TAG",  "VERTEX_ELLIPSE"};

static bool holds_at(hlm_word word, size_t position, const char *text) {
    return position <= word.length && strlen(text) <= word.length - position &&
           memcmp(word.text + position, text, strlen(text)) == 0;
}

static bool is_carried(hlm_word tag) {
    for (int32_t i = 0; i < HLM_COUNT_OF(CARRIED_TAGS); i++)
        if (tag.length == strlen(CARRIED_TAGS[i]) && holds_at(tag, 0, CARRIED_TAGS[i])) return true;
    return tag.length == 0 || (holds_at(tag, tag.length - strlen("_DATA"), "_DATA") &&
                               !memmem(tag.text, tag.length, TAG("EDGE")));
}

const hlm_g2o_record *hlm_g2o_record_of_tag(hlm_word tag) {
    static const hlm_g2o_record parameter = {.role = HLM_G2O_PARAMETER},
                                carried = {.role = HLM_G2O_CARRIED},
                                unknown = {.role = HLM_G2O_UNKNOWN};
    for (int32_t i = 0; i < HLM_COUNT_OF(RECORDS); i++)
        if (tag.length == RECORDS[i].tag_length &&
            memcmp(tag.text, RECORDS[i].tag, tag.length) == 0)
            return &RECORDS[i];
    if (holds_at(tag, 0, "PARAMS_")) return &parameter;
    return is_carried(tag) ? &carried : &unknown;
}

/* With HLM_NONE for `value_size`, any will do. */
static const hlm_g2o_record *find_record(hlm_g2o_origin origin, hlm_g2o_role role, int32_t kind,
                                         int32_t value_size) {
    for (const hlm_g2o_record *record = RECORDS; record < RECORDS + HLM_COUNT_OF(RECORDS); record++)
        if (record->origin == origin && record->role == role && record->kind == kind &&
            (value_size == HLM_NONE || hlm_g2o_value_size(record) == value_size))
            return record;
    return NULL;
}

const hlm_g2o_record *hlm_g2o_vertex_record(hlm_dialect dialect, hlm_manifold manifold,
                                            int32_t value_size) {
    return find_record(dialect == HLM_DIALECT_TORO ? HLM_FROM_EITHER : HLM_FROM_G2O, HLM_G2O_VERTEX,
                       manifold, value_size);
}

const hlm_g2o_record *hlm_g2o_edge_record(hlm_dialect dialect, hlm_factor_type type) {
    if (dialect != HLM_DIALECT_TORO && dialect != HLM_DIALECT_ISAM)
        return find_record(HLM_FROM_G2O, HLM_G2O_EDGE, type, HLM_NONE);
    const hlm_g2o_record *own = find_record(HLM_FROM_ISAM, HLM_G2O_EDGE, type, HLM_NONE);
    if (own && dialect == HLM_DIALECT_ISAM) return own;
    return find_record(HLM_FROM_EITHER, HLM_G2O_EDGE, type, HLM_NONE);
}

const hlm_g2o_record *hlm_g2o_offset_record(void) {
    return find_record(HLM_FROM_G2O, HLM_G2O_OFFSET, 0, HLM_NONE);
}

static int32_t numbers_in_line(const hlm_g2o_record *record) {
    return record->information_count +
           (record->origin == HLM_FROM_G2O ? record->value_count : hlm_older_value_count(record));
}

/* Says why scanning stopped after `found` fields. */
static hlm_status refuse_field(hlm_scanner *scanner, const hlm_g2o_record *record, int32_t found) {
    if (!hlm_scan_has_field(scanner))
        return hlm_scan_refuse(scanner,
                               "%s has %d of its %d fields; complete the line or remove it, and "
                               "check that the file was saved to its end",
                               record->tag, found, record->id_count + numbers_in_line(record));
    if (found >= record->id_count) return hlm_scan_refuse_real(scanner);
    const hlm_quote quote = hlm_quote_word(hlm_scan_word(scanner));
    return hlm_scan_refuse(scanner,
                           "\"%s\" is not an id; %s takes whole numbers from 0 to 2^64 - 1",
                           quote.text, record->tag);
}

const double *hlm_g2o_values(const hlm_g2o_record *record, const double *numbers,
                             double room[HLM_MAX_POSE_VALUES]) {
    if (!hlm_g2o_is_logarithm(record)) return numbers;
    hlm_sim3_exp(numbers, room);
    return room;
}

static hlm_status check_logarithm(const hlm_scanner *scanner, const hlm_g2o_record *record,
                                  const double numbers[7]) {
    if (sqrt(hlm_dot3(numbers, numbers) + numbers[6] * numbers[6]) <= HLM_LONGEST_LOGARITHM)
        return HLM_OK;
    return hlm_scan_refuse(
        scanner,
        "%s has a rotation and log scale of more than %d together; give the "
        "rotation vector, the translation part and the log of the scale, in that "
        "order",
        record->tag, HLM_LONGEST_LOGARITHM);
}

static hlm_status translate(hlm_scanner *scanner, const hlm_g2o_record *record, int32_t found,
                            const hlm_g2o_notes *notes, hlm_g2o_fields *fields) {
    const bool has_no_information = record->kind == HLM_SE3_BETWEEN &&
                                    record->role == HLM_G2O_EDGE && found == 2 + 6 &&
                                    !hlm_scan_has_field(scanner);
    if (has_no_information) {
        memset(fields->numbers + 6, 0, 21 * sizeof(double));
        for (int32_t i = 0; i < 6; i++) fields->numbers[6 + hlm_information_index(6, i, i)] = 1;
    } else if (found < record->id_count + numbers_in_line(record))
        return refuse_field(scanner, record, found);
    if (record->role == HLM_G2O_EDGE && record->kind == HLM_SE2_POINT)
        fields->ids[1] += notes->landmark_shift;
    if (hlm_from_dialect(record, notes->dialect, fields->numbers)) return HLM_OK;
    return hlm_scan_refuse(scanner,
                           "%s is pitched by a right angle, where iSAM's errors of roll and yaw "
                           "have no meaning; if the file is TORO's, pass --format toro",
                           record->tag);
}

hlm_status hlm_g2o_scan_fields(hlm_scanner *scanner, const hlm_g2o_record *record,
                               const hlm_g2o_notes *notes, hlm_g2o_fields *fields) {
    const int32_t numbers = numbers_in_line(record);
    int32_t found = hlm_scan_unsigned(scanner, record->id_count, fields->ids);
    fields->after_ids = scanner->at;
    if (found == record->id_count) found += hlm_scan_reals(scanner, numbers, fields->numbers);
    if (record->origin != HLM_FROM_G2O) return translate(scanner, record, found, notes, fields);
    if (found < record->id_count + numbers) return refuse_field(scanner, record, found);
    if (hlm_g2o_is_logarithm(record)) return check_logarithm(scanner, record, fields->numbers);
    if (record->value_count == 7 && !hlm_is_rotation(fields->numbers + 3))
        return hlm_scan_refuse(
            scanner, "%s has a quaternion that cannot be normalised; the identity is 0 0 0 1",
            record->tag);
    return HLM_OK;
}

bool hlm_g2o_find_offset(const hlm_g2o_notes *notes, uint64_t id, double *pose) {
    static const double identity[HLM_G2O_OFFSET_SIZE] = {0, 0, 0, 0, 0, 0, 1};
    const int32_t index = hlm_id_map_find(&notes->offset_ids, id);
    memcpy(pose, index == HLM_NONE ? identity : notes->offsets[index].pose, sizeof identity);
    return index != HLM_NONE;
}

void hlm_g2o_notes_release(hlm_g2o_notes *notes) {
    free(notes->offsets);
    free(notes->has_vertex_line);
    hlm_id_map_release(&notes->offset_ids);
    *notes = (hlm_g2o_notes){0};
}
