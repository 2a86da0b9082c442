/* The block-sparse product over one stretch (plan/stretches.h), by one block of threads.
 *
 * The stretch's numbers stream into shared memory whatever their shape, and x is gathered beside
 * them. A thread then multiplies each row of each block, and a team adds those products up along
 * each row of the matrix. */
#ifndef HLM_CUDA_STRETCH_CUH
#define HLM_CUDA_STRETCH_CUH

#include "cuda/queue.cuh"

extern "C" {
#include "base/lane.h"
#include "plan/stretches.h"
}

namespace {

/* Many small blocks of threads hide each other's waits. */
enum { THREADS = 128, ROOM_BYTES = 18944, LINE_BYTES = 128 };
enum { WIDEST_UNROLLED = 9 };

/* Divides by multiplying, which is exact for all that fits into a stretch. */
struct divisor {
    int32_t value;
    uint32_t inverse;
};

inline divisor divisor_of(int64_t value) {
    return {(int32_t)value, (uint32_t)HLM_CEIL_DIV(1LL << 31, value)};
}

__device__ __forceinline__ int32_t operator/(int32_t number, divisor by) {
    return (int32_t)((uint64_t)(uint32_t)(2 * number) * by.inverse >> 32);
}

struct plan {
    hlm_block_rows a;
    hlm_stretches schedule; /* empty if a block is too large for a stretch */
    hlm_real *pieces; /* per stretch, of the cut row that it goes on with and that it begins */
    divisor height, width;
    int32_t twist_shift;
};

struct job : plan {
    const hlm_real *values, *x;
    hlm_real *y;
    hlm_real alpha, beta;
    bool has_wide_blocks; /* that are made of whole wide words */
    divisor block_words;  /* those, or else numbers */
};

/* A stretch in shared memory. */
struct staged {
    hlm_real *values, *x;
    int32_t *start, *column, *source;
};

inline hlm_stretch_costs costs_of_staging(const hlm_block_rows &a) {
    const int64_t index = sizeof(int32_t), numbers = (a.height + 1LL) * a.width;
    return {ROOM_BYTES - LINE_BYTES - index,
            numbers * (int64_t)sizeof(hlm_real) + (a.source ? 2 : 1) * index, index};
}

HLM_DEVICE void finish(const job &j, int64_t row, hlm_real sum) {
    j.y[row] = j.alpha * sum + (j.beta == 0 ? 0 : j.beta * j.y[row]);
}

HLM_DEVICE void fetch_indices(int32_t *to, const int32_t *from, int32_t count) {
    HLM_UNROLL_BY(1)
    for (int32_t i = (int32_t)threadIdx.x; i < count; i += THREADS) hlm_fetch(to + i, from + i);
}

/* The two begin at the same place in a cache line. Only the ends go number by number. */
HLM_DEVICE void fetch_numbers(hlm_real *to, const hlm_real *from, int32_t count) {
    const int32_t per_word = sizeof(hlm_wide_word) / sizeof(hlm_real), own = (int32_t)threadIdx.x;
    const int32_t before_line = (int32_t)(-(uintptr_t)from % LINE_BYTES / sizeof(hlm_real));
    const int32_t head = HLM_MIN(before_line, count), tail = count - (count - head) % per_word;
    HLM_UNROLL_BY(1)
    for (int32_t i = head + own * per_word; i < tail; i += THREADS * per_word)
        hlm_fetch_once((hlm_wide_word *)(to + i), (const hlm_wide_word *)(from + i));
    if (own < head) hlm_fetch(to + own, from + own);
    if (tail + own < count) hlm_fetch(to + tail + own, from + tail + own);
}

/* Run i of `to` gets run index[i] of `from`. */
template <typename Word>
HLM_DEVICE void gather(void *to, const void *from, const int32_t *index, int32_t runs,
                       divisor length) {
    HLM_UNROLL_BY(2)
    for (int32_t i = (int32_t)threadIdx.x; i < runs * length.value; i += THREADS) {
        const int32_t run = i / length;
        const int64_t place = (int64_t)(index[run] - run) * length.value + i;
        hlm_fetch((Word *)to + i, (const Word *)from + place);
    }
}

/* Gathering waits for the indices alone, while the values are on their way. */
HLM_DEVICE staged stage(const job &j, hlm_stretch s, char *room) {
    const hlm_block_rows &a = j.a;
    const int32_t size = a.height * a.width;
    const hlm_real *values = j.values + (int64_t)s.first_block * size;
    staged own;
    own.values = (hlm_real *)(room + (a.source ? 0 : (uintptr_t)values % LINE_BYTES));
    own.x = own.values + s.blocks * size;
    own.start = (int32_t *)(own.x + s.blocks * a.width);
    own.column = own.start + s.rows + 1;
    own.source = own.column + s.blocks;

    fetch_indices(own.column, a.blocks.column + s.first_block, s.blocks);
    if (a.source) fetch_indices(own.source, a.source + s.first_block, s.blocks);
    hlm_group_fetches();
    if (!a.source) fetch_numbers(own.values, values, s.blocks * size);
    fetch_indices(own.start, a.blocks.start + s.first_row, s.rows + 1);
    hlm_group_fetches();
    hlm_await_fetches<1>();
    __syncthreads();

    if (a.source && j.has_wide_blocks)
        gather<hlm_wide_word>(own.values, j.values, own.source, s.blocks, j.block_words);
    else if (a.source)
        gather<hlm_real>(own.values, j.values, own.source, s.blocks, j.block_words);
    gather<hlm_real>(own.x, j.x, own.column, s.blocks, j.width);
    hlm_group_fetches();
    hlm_await_fetches<0>();
    __syncthreads();
    return own;
}

/* Rows that begin on one bank of shared memory take their columns in different orders. They are 2
 * to this power apart, or their blocks are if those lie by columns. */
inline int32_t twist_shift_of(const hlm_block_rows &a) {
    const int32_t step = a.column_step == 1 ? a.width : a.height * a.width;
    int32_t shift = 0;
    while ((step * sizeof(hlm_real) << shift) % LINE_BYTES != 0) shift++;
    return shift;
}

/* Each row of a block leaves its product in place of its first number. */
HLM_DEVICE void multiply_blocks(int32_t width, const job &j, const staged &own, int32_t blocks) {
    const hlm_block_rows &a = j.a;
    const int32_t twists = width & -width; /* the largest power of 2 that divides it */
    HLM_UNROLL_BY(1)
    for (int32_t i = (int32_t)threadIdx.x; i < blocks * a.height; i += THREADS) {
        const int32_t block = i / j.height, r = i - block * a.height;
        const int32_t twist = (a.column_step == 1 ? i : block) >> j.twist_shift & (twists - 1);
        hlm_real *row = own.values + block * a.height * width + r * a.row_step;
        const hlm_real *x = own.x + block * width;
        hlm_real sum = 0;
        for (int32_t c = 0; c < width; c++) sum += row[(c ^ twist) * a.column_step] * x[c ^ twist];
        *row = sum;
    }
}

template <int Width>
HLM_DEVICE void multiply_unrolled(const job &j, const staged &own, int32_t blocks) {
    if constexpr (Width > WIDEST_UNROLLED)
        multiply_blocks(j.a.width, j, own, blocks);
    else if (j.a.width == Width)
        multiply_blocks(Width, j, own, blocks);
    else
        multiply_unrolled<Width + 1>(j, own, blocks);
}

/* Teams of 2 to this power, for as long as all sums fit into one pass and rows are long. */
HLM_DEVICE int32_t team_shift(hlm_stretch s, int32_t sums) {
    int32_t shift = 0;
    while (2 << shift <= HLM_WARP && 2 * sums << shift <= THREADS &&
           8 * s.rows << shift <= s.blocks)
        shift++;
    return shift;
}

HLM_DEVICE void add_up_rows(const job &j, const staged &own, hlm_stretch s) {
    const hlm_block_rows &a = j.a;
    const int32_t sums = s.rows * a.height, shift = team_shift(s, sums), team = 1 << shift;
    const int32_t member = (int32_t)threadIdx.x & (team - 1);
    /* A warp stays together for its shuffles, so its spare teams repeat the last sum. */
    HLM_UNROLL_BY(1)
    for (int32_t first = hlm_warp_number() * HLM_WARP >> shift; first < sums; first += THREADS) {
        const int32_t wanted = first + (hlm_lane_number() >> shift), i = HLM_MIN(wanted, sums - 1);
        const int32_t row = i / j.height, r = i - row * a.height;
        const int32_t begin = own.start[row] - s.first_block;
        const int32_t end = own.start[row + 1] - s.first_block;
        hlm_real sum = 0;
        HLM_UNROLL_BY(2)
        for (int32_t b = HLM_MAX(begin, 0) + member; b < HLM_MIN(end, s.blocks); b += team)
            sum += own.values[b * a.height * a.width + r * a.row_step];
        for (int32_t distance = team / 2; distance > 0; distance /= 2)
            sum += __shfl_xor_sync(HLM_ALL_LANES, sum, distance);
        if (member > 0 || wanted >= sums) continue;
        if (begin >= 0 && end <= s.blocks)
            finish(j, (int64_t)s.first_row * a.height + i, sum);
        else
            j.pieces[(2 * (int64_t)blockIdx.x + (begin >= 0)) * a.height + r] = sum;
    }
}

HLM_DEVICE void multiply_stretch(const job &j) {
    struct room {
        char bytes[ROOM_BYTES];
    };
    HLM_SHARED(room, shared);
    const hlm_stretch s = j.schedule.stretches[blockIdx.x];
    const staged own = stage(j, s, shared.bytes);
    multiply_unrolled<1>(j, own, s.blocks);
    __syncthreads();
    add_up_rows(j, own, s);
}

} // namespace

#endif
