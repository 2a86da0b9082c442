/* Runs a kernel's threads as fibers, which take turns at barriers and waits. */
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <numeric>
#include <random>
#include <vector>

#include "context.h"
#include "cuda/primitives.cuh"

namespace emulator {

thread_local index thread_index, block_index, block_size, grid_size;

namespace {

constexpr int RESIDENT_BLOCKS = 4, MAX_THREADS = 128, WARP = 32, MAX_WARPS = MAX_THREADS / WARP;
constexpr size_t STACK_BYTES = 48 << 10, SHARED_BYTES = 48 << 10;

/* Threads that have returned count as having arrived. */
struct barrier {
    int members = 0, arrived = 0;
    unsigned generation = 0;

    void open_if_full() {
        if (arrived < members) return;
        arrived = 0;
        generation++;
    }
};

struct fetch {
    void *to;
    const void *from;
    size_t bytes;
    unsigned group;
};

struct fiber {
    context place;
    bool done;
    const barrier *waiting_at;
    unsigned generation, exchanges, groups;
    std::vector<fetch> fetches;
    alignas(16) char stack[STACK_BYTES];
};

struct block {
    int64_t number;
    barrier whole, warps[MAX_WARPS];
    int lagging_warp;
    uint64_t lanes[2][MAX_THREADS]; /* exchanges alternate, so one barrier each is enough */
    bool shared_in_use;
    alignas(16) char shared[SHARED_BYTES];
    fiber fibers[MAX_THREADS];
};

struct machine {
    context scheduler;
    void (*kernel)(const void *) = nullptr;
    const void *arguments = nullptr;
    block *current = nullptr;
    std::minstd_rand random{1}; // NOLINT(cert-msc32-c, cert-msc51-cpp): failures must repeat
    block blocks[RESIDENT_BLOCKS];
};

thread_local std::unique_ptr<machine> card;

[[noreturn]] void fail(const char *cause) {
    (void)std::fprintf(stderr, "emulator: %s\n", cause);
    std::abort();
}

fiber &own_fiber() {
    return card->current->fibers[thread_index.x];
}

void arrive(barrier &at) {
    own_fiber().waiting_at = &at;
    own_fiber().generation = at.generation;
    at.arrived++;
    at.open_if_full();
    yield();
}

/* A fiber serves one block after another. */
[[noreturn]] void thread_main() {
    for (;; yield()) {
        card->kernel(card->arguments);
        own_fiber().done = true;
        block &own = *card->current;
        for (barrier *at : {&own.whole, &own.warps[thread_index.x / WARP]}) {
            at->members--;
            at->open_if_full();
        }
    }
}

void start_fiber(fiber &thread) {
    thread.done = false;
    thread.waiting_at = nullptr;
    thread.exchanges = thread.groups = 0;
    thread.fetches.clear();
    if (!thread.place.entry) thread.place.prepare(thread.stack, STACK_BYTES, thread_main);
}

void start_block(block &resident, int64_t number, int threads) {
    resident.number = number;
    resident.whole = {threads};
    for (barrier &warp : resident.warps) warp = {WARP};
    resident.lagging_warp = (int)(card->random() % MAX_WARPS);
    resident.shared_in_use = false;
    for (int t = 0; t < threads; t++) start_fiber(resident.fibers[t]);
}

void resume(fiber &thread) {
    thread.waiting_at = nullptr;
    card->scheduler.switch_to(thread.place);
}

/* Gives a turn to each thread that can take one, either in the lagging warp or outside it. */
bool give_turns(block &resident, const std::vector<int> &order, bool lagging) {
    bool moved = false;
    for (const int t : order) {
        fiber &thread = resident.fibers[t];
        if ((t / WARP == resident.lagging_warp) != lagging || thread.done ||
            (thread.waiting_at && thread.waiting_at->generation == thread.generation))
            continue;
        thread_index.x = (unsigned)t;
        resume(thread);
        moved = true;
    }
    return moved;
}

/* Warps in step would hide a missing barrier. So one at a time lags: it moves only once the others
 * cannot, and even then lets other blocks go first. */
void advance(block &resident, const std::vector<int> &order) {
    card->current = &resident;
    block_index.x = (unsigned)resident.number;
    if (card->random() % 16 == 0) resident.lagging_warp = (int)(card->random() % MAX_WARPS);
    if (give_turns(resident, order, false) || card->random() % 4 != 0) return;
    if (give_turns(resident, order, true)) return;
    fail("a block's threads wait at different barriers");
}

} // namespace

void run(int64_t blocks, int threads, void (*kernel)(const void *), const void *arguments) {
    if (!card)
        card.reset(new machine); // NOLINT(modernize-make-unique): that would touch each stack
    card->kernel = kernel;
    card->arguments = arguments;
    block_size.x = (unsigned)threads;
    grid_size.x = (unsigned)blocks;
    std::vector<int> order((size_t)threads);
    std::iota(order.begin(), order.end(), 0);
    const unsigned schedule = card->random() % 3;
    if (schedule == 1) std::reverse(order.begin(), order.end());
    if (schedule == 2) std::shuffle(order.begin(), order.end(), card->random);

    std::vector<block *> residents;
    int64_t started = 0;
    for (; started < std::min<int64_t>(blocks, RESIDENT_BLOCKS); started++) {
        residents.push_back(&card->blocks[started]);
        start_block(*residents.back(), started, threads);
    }
    while (!residents.empty()) {
        const auto chosen = residents.begin() + (ptrdiff_t)(card->random() % residents.size());
        advance(**chosen, order);
        if ((*chosen)->whole.members > 0) continue;
        if (started < blocks)
            start_block(**chosen, started++, threads);
        else
            residents.erase(chosen);
    }
}

void yield() {
    own_fiber().place.switch_to(card->scheduler);
}

void block_barrier() {
    arrive(card->current->whole);
}

void warp_barrier() {
    arrive(card->current->warps[thread_index.x / WARP]);
}

void *shared_memory(size_t bytes) {
    block &own = *card->current;
    if (!own.shared_in_use) std::memset(own.shared, 0xff, bytes);
    own.shared_in_use = true;
    return own.shared;
}

const uint64_t *exchange(uint64_t value) {
    uint64_t *lanes = card->current->lanes[own_fiber().exchanges++ % 2];
    lanes[thread_index.x] = value;
    warp_barrier();
    return lanes + (size_t)thread_index.x / WARP * WARP;
}

void start_fetch(void *to, const void *from, size_t bytes) {
    if (((uintptr_t)to | (uintptr_t)from) % bytes != 0) fail("a fetch is not aligned");
    own_fiber().fetches.push_back({to, from, bytes, own_fiber().groups});
}

void group_fetches() {
    own_fiber().groups++;
}

void finish_fetches(unsigned groups_left) {
    fiber &own = own_fiber();
    auto next = own.fetches.begin();
    for (; next != own.fetches.end() && next->group + groups_left < own.groups; ++next)
        std::memcpy(next->to, next->from, next->bytes);
    own.fetches.erase(own.fetches.begin(), next);
}

} // namespace emulator
