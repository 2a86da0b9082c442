/* The block-sparse product, against a dense one. Its numbers are whole and small enough for every
 * sum to be exact, so the two must be equal. */
#include <helmert/bsr.h>

#include "systems.h"

#define assert_bsr(c, status, expected)                                                            \
    do {                                                                                           \
        const hlm_status got = (status);                                                           \
        if (got != (expected))                                                                     \
            fail_msg("%s gave %d: %s", #status, got, hlm_bsr_message((c)->bsr));                   \
    } while (0)

typedef struct {
    test_system system;
    hlm_matrix a;
    hlm_bsr *bsr;
    uint64_t seed;
} product_case;

static double draw(product_case *c) {
    const int32_t most = c->a.number == HLM_FLOAT ? 7 : 1 << 16;
    return (1 + random_below(&c->seed, most)) * (random_below(&c->seed, 2) ? 1 : -1);
}

static double get(const void *numbers, int32_t number, int64_t i) {
    return number == HLM_FLOAT ? (double)((const float *)numbers)[i] : ((const double *)numbers)[i];
}

static void put(void *numbers, int32_t number, int64_t i, double value) {
    if (number == HLM_FLOAT)
        ((float *)numbers)[i] = (float)value;
    else
        ((double *)numbers)[i] = value;
}

/* Aligned no better than a number is, at times. */
static void *new_numbers(product_case *c, int64_t count) {
    const int64_t size = c->a.number == HLM_FLOAT ? 4 : 8, skipped = random_below(&c->seed, 4);
    char *memory = HLM_NEW(&c->system.arena, char, (skipped + count) * size);
    assert_non_null(memory);
    return memory + skipped * size;
}

/* The emulated card shares the host's memory, so it can do without copies too. */
static int32_t some_memory(product_case *c) {
    return tested.emulated ? random_below(&c->seed, 2) : HLM_HOST_MEMORY;
}

static hlm_status borrow(product_case *c, const hlm_matrix *a, const char *threads) {
    hlm_options *options = tested_options(SETTINGS("threads", threads));
    const hlm_status status = hlm_bsr_borrow(c->bsr, a, options);
    hlm_options_destroy(options);
    return status;
}

/* Rows of blocks are empty, sparse, half full and full in turn. */
static product_case open_case(block_form form, int32_t rows, int32_t columns, int32_t number) {
    product_case c = {.system = system_zero(rows * form.height, columns * form.width, 0),
                      .a = {.number = number},
                      .seed = 64 * form.height + form.width};
    static const double fullness[] = {0, 1, 0.1, 0, 0, 0.5, 1};
    for (int32_t i = 0; i < rows * columns; i++) {
        const int32_t row = i / columns, column = i % columns;
        if (column == 1 || random_uniform(&c.seed) >= fullness[row % 7]) continue;
        for (int32_t r = row * form.height; r < (row + 1) * form.height; r++)
            for (int32_t k = 0; k < form.width; k++)
                ENTRY(&c.system, r, column * form.width + k) = draw(&c);
    }
    const hlm_matrix doubles = c.a = system_blocks(&c.system, form);
    c.a.number = number, c.a.memory = some_memory(&c);
    const int64_t count = c.a.entries * form.height * form.width;
    void *values = new_numbers(&c, count);
    for (int64_t i = 0; i < count; i++) put(values, number, i, get(doubles.values, HLM_DOUBLE, i));
    c.a.values = values;
    assert_int_equal(hlm_bsr_create(&c.bsr), HLM_OK);
    assert_bsr(&c, borrow(&c, &c.a, "1"), HLM_OK);
    return c;
}

static void close_case(product_case *c) {
    hlm_bsr_destroy(c->bsr);
    system_close(&c->system);
}

/* With one number between them. */
static hlm_vectors draw_vectors(product_case *c, int32_t count, int64_t length) {
    hlm_vectors v = {sizeof v, c->a.number, some_memory(c), count, length, length + 1, NULL};
    v.values = new_numbers(c, count * v.stride);
    for (int64_t i = 0; i < count * v.stride; i++) put(v.values, v.number, i, draw(c));
    return v;
}

static void assert_product(product_case *c, int32_t operation, double beta, int32_t count) {
    const test_system *s = &c->system;
    const bool plain = operation == HLM_UNTRANSPOSED;
    const hlm_vectors x = draw_vectors(c, count, plain ? s->columns : s->rows);
    const hlm_vectors y = draw_vectors(c, count, plain ? s->rows : s->columns);
    double *expected = HLM_NEW(&c->system.arena, double, count *y.stride);
    for (int64_t i = 0; i < count * y.stride; i++) {
        const int64_t vector = i / y.stride, row = i % y.stride;
        expected[i] = get(y.values, y.number, i);
        if (row == y.length) continue;
        expected[i] *= beta;
        for (int64_t k = 0; k < x.length; k++)
            expected[i] += -2 * (plain ? ENTRY(s, row, k) : ENTRY(s, k, row)) *
                           get(x.values, x.number, vector * x.stride + k);
        if (beta == 0) put(y.values, y.number, i, (double)NAN);
    }
    assert_bsr(c, hlm_bsr_multiply(c->bsr, operation, -2, &x, beta, &y), HLM_OK);
    for (int64_t i = 0; i < count * y.stride; i++)
        if (get(y.values, y.number, i) != expected[i])
            fail_msg("%d x %d, order %d, number %d, operation %d: y[%d] is %.17g, and not %.17g",
                     c->a.block_height, c->a.block_width, c->a.block_order, y.number, operation,
                     (int)i, get(y.values, y.number, i), expected[i]);
}

/* Both products, in both orders and precisions. */
static void assert_shape(int32_t height, int32_t width, int32_t rows, int32_t columns) {
    for (int32_t i = 0; i < 4; i++) {
        const block_form form = {height, width, .order = i % 2, .base = (i + height) % 2};
        product_case c = open_case(form, rows, columns, i / 2);
        assert_product(&c, HLM_UNTRANSPOSED, (i + width) % 2 * 3, 1);
        assert_product(&c, HLM_TRANSPOSED, (i + width + 1) % 2 * 3, 1);
        close_case(&c);
    }
}

static void bsr_equals_a_dense_product_in_every_shape(void **state) {
    (void)state;
    const int32_t side = tested.small ? 70 : 170;
    for (int32_t height = 1; height <= 12; height++)
        for (int32_t width = 1; width <= 12; width++)
            assert_shape(height, width, side / height, side / width + 2);
    static const int32_t sizes[] = {16, 31, 32, 33};
    for (int32_t i = 0; i < HLM_COUNT_OF(sizes); i++) assert_shape(sizes[i], sizes[i], 8, 6);
}

static void bsr_takes_blocks_of_any_size(void **state) {
    (void)state;
    static const int32_t shapes[][2] = {{47, 47},  {70, 67},  {1, 2400},
                                        {4800, 1}, {1601, 3}, {2, 700}};
    for (int32_t i = 0; i < HLM_COUNT_OF(shapes); i++)
        assert_shape(shapes[i][0], shapes[i][1], 3, 3);
}

static void bsr_takes_rows_of_any_length(void **state) {
    (void)state;
    assert_shape(1, 1, 3, 70000);
    assert_shape(5, 4, 2, 2500);
    assert_shape(2, 3, 4000, 2);
    assert_shape(3, 2, 1, 5); /* no blocks */
    assert_shape(3, 2, 0, 5);
    assert_shape(3, 2, 5, 0);
}

static void bsr_reads_values_anew_for_each_product(void **state) {
    (void)state;
    for (int32_t i = 0; i < 4; i++) {
        product_case c = open_case((block_form){2, 3 + i, .order = i / 2}, 9, 8, i % 2);
        assert_product(&c, HLM_UNTRANSPOSED, 0, 3);
        memset((void *)c.a.column_indices, 0xff, (size_t)c.a.entries * sizeof(int32_t));
        for (int64_t k = 0; k < c.a.entries * 2 * (3 + i); k++)
            put((void *)c.a.values, c.a.number, k, -3 * get(c.a.values, c.a.number, k));
        for (int32_t k = 0; k < c.system.rows * c.system.columns; k++) c.system.dense[k] *= -3;
        assert_product(&c, HLM_UNTRANSPOSED, 1, 2);
        assert_product(&c, HLM_TRANSPOSED, 0.5, 3);
        close_case(&c);
    }
}

/* Here sums are rounded, so their order shows. */
static void bsr_gives_the_same_bits_on_any_threads_and_at_any_address(void **state) {
    (void)state;
    const int32_t side = tested.small ? 30 : 300;
    product_case c = open_case((block_form){4, .width = 4}, side, side, HLM_DOUBLE);
    const int64_t count = c.a.entries * 16;
    double *values = HLM_NEW(&c.system.arena, double, count + 1);
    for (int32_t operation = HLM_UNTRANSPOSED; operation <= HLM_TRANSPOSED; operation++) {
        const hlm_vectors x = draw_vectors(&c, 1, c.a.rows);
        hlm_vectors y[2];
        for (int32_t run = 0; run < 2; run++) {
            hlm_matrix a = c.a;
            a.values = values + run, y[run] = draw_vectors(&c, 1, a.rows);
            a.memory = tested.emulated ? HLM_DEVICE_MEMORY : HLM_HOST_MEMORY;
            for (int64_t i = 0; i < count; i++) values[run + i] = 1 / get(c.a.values, a.number, i);
            assert_bsr(&c, borrow(&c, &a, run ? "3" : "1"), HLM_OK);
            assert_bsr(&c, hlm_bsr_multiply(c.bsr, operation, 1, &x, 0, &y[run]), HLM_OK);
        }
        assert_memory_equal(y[0].values, y[1].values, (size_t)c.a.rows * sizeof(double));
    }
    close_case(&c);
}

static void assert_refused(product_case *c, hlm_status status, const char *words) {
    assert_int_equal(status, HLM_BAD_INPUT);
    assert_contains(hlm_bsr_message(c->bsr), words);
}

static void bsr_refuses_bad_matrices_and_keeps_its_own(void **state) {
    (void)state;
    product_case c = open_case((block_form){2, .width = 3}, 3, 4, HLM_DOUBLE);
#define REFUSED(words, ...)                                                                        \
    do {                                                                                           \
        hlm_matrix a = c.a;                                                                        \
        __VA_ARGS__;                                                                               \
        assert_refused(&c, borrow(&c, &a, "1"), words);                                            \
    } while (0)
    assert_refused(&c, borrow(&c, NULL, "1"), "the matrix is NULL");
    REFUSED("its size is not set", a.size = 0);
    REFUSED("format is not HLM_BSR", a.format = HLM_CSR);
    REFUSED("-2 rows", a.rows = -2);
    REFUSED("-3 columns", a.columns = -3);
    REFUSED("4294967296 entries", a.entries = 1LL << 32);
    REFUSED("block_height is 0", a.block_height = 0);
    REFUSED("block_height is 4", a.block_height = 4);
    REFUSED("block_width is -3", a.block_width = -3);
    REFUSED("block_order is 2", a.block_order = 2);
    REFUSED("keep a block under", a.rows = a.columns = a.block_height = a.block_width = 1 << 16);
    REFUSED("blocks are 2 x 3", a.part = HLM_LOWER, a.columns = 6);
    REFUSED("part is a triangle", a.part = HLM_LOWER, a.columns = 6, a.block_width = 2);
    REFUSED("starts are NULL", a.starts = NULL);
    REFUSED("column_indices are NULL", a.column_indices = NULL);
    REFUSED("values are NULL", a.values = NULL);
    REFUSED("must run from 1", a.base = 1);
    REFUSED("block 2, at row 1 and column 3, is out of range", a.columns = 9);
    REFUSED("unsorted or repeated", ((int32_t *)a.column_indices)[1] = 0);
#undef REFUSED
    hlm_options *options = tested_options(SETTINGS("precision", "mixed"));
    assert_refused(&c, hlm_bsr_borrow(c.bsr, &c.a, options), "precision of the matrix's number");
    hlm_options_destroy(options);
    assert_product(&c, HLM_UNTRANSPOSED, 1, 1);
    assert_string_equal(hlm_bsr_message(c.bsr), "");
    close_case(&c);
}

static void bsr_refuses_bad_vectors(void **state) {
    (void)state;
    product_case c = open_case((block_form){2, .width = 3}, 3, 4, HLM_DOUBLE);
    const hlm_vectors wide = draw_vectors(&c, 3, 12), narrow = draw_vectors(&c, 1, 6);
#define REFUSED(words, ...)                                                                        \
    do {                                                                                           \
        hlm_vectors x = wide, y = narrow;                                                          \
        int32_t operation = HLM_UNTRANSPOSED;                                                      \
        x.count = 1, __VA_ARGS__;                                                                  \
        assert_refused(&c, hlm_bsr_multiply(c.bsr, operation, 1, &x, 0, &y), words);               \
    } while (0)
    assert_refused(&c, hlm_bsr_multiply(c.bsr, HLM_UNTRANSPOSED, 1, NULL, 0, &narrow), "x is NULL");
    assert_refused(&c, hlm_bsr_multiply(c.bsr, HLM_UNTRANSPOSED, 1, &wide, 0, NULL), "y is NULL");
    REFUSED("operation is 2", operation = 2);
    REFUSED("x has 12 rows, and A is 6 x 12; give it 6", operation = HLM_TRANSPOSED);
    REFUSED("y has 5 rows", y.length = 5);
    REFUSED("x's values are NULL", x.values = NULL);
    REFUSED("y's values are NULL", y.values = NULL);
    REFUSED("y's number", y.number = HLM_FLOAT);
    REFUSED("have 2 and 1 vectors", x.count = 2);
    REFUSED("overlap", y.values = (double *)x.values + 11);
    REFUSED("overlap", x.count = y.count = 2, x.stride = 19, y.values = (double *)x.values + 12);
    if (!tested.emulated) REFUSED("x's values are", x.memory = HLM_DEVICE_MEMORY);
#undef REFUSED
    hlm_vectors x = wide, y = narrow; /* in turn, in one array */
    x.count = y.count = 2, x.stride = y.stride = 18, y.values = (double *)x.values + 12;
    assert_bsr(&c, hlm_bsr_multiply(c.bsr, HLM_UNTRANSPOSED, 1, &x, 0, &y), HLM_OK);

    hlm_bsr_destroy(c.bsr);
    c.bsr = NULL;
    assert_refused(&c, hlm_bsr_multiply(NULL, HLM_UNTRANSPOSED, 1, &x, 0, &y), "bsr is NULL");
    assert_int_equal(hlm_bsr_create(NULL), HLM_BAD_INPUT);
    assert_int_equal(hlm_bsr_create(&c.bsr), HLM_OK);
    assert_refused(&c, hlm_bsr_multiply(c.bsr, HLM_UNTRANSPOSED, 1, &x, 0, &y),
                   "hlm_bsr_borrow first");
    close_case(&c);
}

/* test_bsr.c shows this for the host, and streams.c for a card. */
static void bsr_takes_device_memory_only_to_prepare(void **state) {
    (void)state;
    if (!tested.emulated) skip();
    product_case c = open_case((block_form){3, .width = 3}, 4, 400, HLM_DOUBLE);
    setenv("HELMERT_EMULATED_BYTES", "0", 1);
    assert_bsr(&c, borrow(&c, &c.a, "1"), HLM_OUT_OF_MEMORY);
    assert_product(&c, HLM_UNTRANSPOSED, 1, 2);
    assert_product(&c, HLM_TRANSPOSED, 1, 2);
    close_case(&c);
}

int run_bsr_cases(void) {
    const struct CMUnitTest cases[] = {
        cmocka_unit_test(bsr_equals_a_dense_product_in_every_shape),
        cmocka_unit_test(bsr_takes_blocks_of_any_size),
        cmocka_unit_test(bsr_takes_rows_of_any_length),
        cmocka_unit_test(bsr_reads_values_anew_for_each_product),
        cmocka_unit_test(bsr_gives_the_same_bits_on_any_threads_and_at_any_address),
        cmocka_unit_test(bsr_refuses_bad_matrices_and_keeps_its_own),
        cmocka_unit_test(bsr_refuses_bad_vectors),
        cmocka_unit_test_teardown(bsr_takes_device_memory_only_to_prepare, lift_memory_limit),
    };
    return cmocka_run_group_tests_name("bsr", cases, NULL, NULL);
}
