#include "cuda/reductions.cuh"

#include <stdlib.h>

#include "cuda/libraries.cuh"

namespace {

enum { NCCL_DOUBLE = 8, NCCL_SUM = 0, STAGED_NUMBERS = 1 << 20 };

bool load(hlm_nccl *nccl) {
    hlm_error fault;
    void *module = hlm_find_library({"libnccl.so.2"}, "libnccl.so.2", &fault);
    return module && hlm_bind(module, "ncclGetUniqueId", &nccl->new_id) &&
           hlm_bind(module, "ncclCommInitRank", &nccl->join) &&
           hlm_bind(module, "ncclAllReduce", &nccl->all_reduce) &&
           hlm_bind(module, "ncclCommAbort", &nccl->leave) &&
           hlm_bind(module, "ncclGetErrorString", &nccl->describe);
}

hlm_status check(const hlm_nccl &nccl, int result, hlm_error *error) {
    if (result == 0) return HLM_OK;
    return HLM_FAIL(error, HLM_UNAVAILABLE, "NCCL failed: %s; use reductions host",
                    nccl.describe(result));
}

/* 48 bits of the card's UUID, which a double holds; 0 if it has none. */
double identity_of(int32_t device) {
    cudaDeviceProp properties = {};
    uint64_t bits = 0;
    if (cudaGetDeviceProperties(&properties, device) == cudaSuccess)
        memcpy(&bits, &properties.uuid, 6);
    return (double)bits;
}

hlm_status have_own_cards(hlm_context *context, int32_t device, bool *all_have) {
    const hlm_ranks &ranks = context->company->ranks;
    auto *cards = (double *)calloc((size_t)ranks.count, sizeof(double));
    if (!cards) return HLM_FAIL_MEMORY(context->error);
    cards[ranks.rank] = identity_of(device);
    const hlm_status status =
        hlm_combine(context->company, HLM_RANKS_SUM, cards, ranks.count, context->error);
    *all_have = true;
    for (int32_t one = 0; one < ranks.count; one++) {
        *all_have &= cards[one] != 0;
        for (int32_t other = 0; other < one; other++) *all_have &= cards[one] != cards[other];
    }
    free(cards);
    return status;
}

hlm_status try_nccl(hlm_reductions *reductions, hlm_context *context, int32_t device) {
    hlm_company *company = context->company;
    hlm_nccl &nccl = reductions->nccl;
    bool own_cards = false;
    HLM_TRY(have_own_cards(context, device, &own_cards));
    double missing = !own_cards || !load(&nccl);
    HLM_TRY(hlm_combine(company, HLM_RANKS_MAX, &missing, 1, context->error));
    if (missing != 0 && context->options->reductions == HLM_REDUCTIONS_AUTO) return HLM_OK;
    if (missing != 0)
        return HLM_FAIL(context->error, HLM_UNAVAILABLE, "%s, or use reductions host",
                        own_cards ? "a rank finds no libnccl.so.2; install NCCL"
                                  : "NCCL needs a GPU for each rank; start fewer ranks");
    hlm_nccl::id id = {};
    if (hlm_leads(company)) HLM_TRY(check(nccl, nccl.new_id(&id), context->error));
    HLM_TRY(hlm_broadcast(company, 0, &id, sizeof id, context->error));
    return check(
        nccl, nccl.join(&reductions->communicator, company->ranks.count, id, company->ranks.rank),
        context->error);
}

} // namespace

hlm_status hlm_reductions_open(hlm_reductions *reductions, hlm_context *context, int32_t device) {
    if (context->options->reductions != HLM_REDUCTIONS_HOST)
        HLM_TRY(try_nccl(reductions, context, device));
    context->reduces_by_nccl = reductions->communicator != nullptr;
    if (context->reduces_by_nccl) return HLM_OK;
    reductions->on_host = (double *)malloc(STAGED_NUMBERS * sizeof(double));
    return reductions->on_host ? HLM_OK : HLM_FAIL_MEMORY(context->error);
}

hlm_status hlm_reductions_sum(hlm_reductions *reductions, hlm_stream *stream, double *numbers,
                              int64_t count) {
    hlm_context *context = stream->context;
    if (reductions->communicator) {
        /* NCCL would wait for ever for a rank whose card has failed. */
        HLM_TRY(hlm_stream_wait_within_stage(stream));
        HLM_TRY(hlm_call_roll(context->company, 4 * count, context->error));
        return check(reductions->nccl,
                     reductions->nccl.all_reduce(numbers, numbers, (size_t)count, NCCL_DOUBLE,
                                                 NCCL_SUM, reductions->communicator,
                                                 stream->handle),
                     context->error);
    }
    for (int64_t done = 0; done < count; done += STAGED_NUMBERS) {
        const int64_t part = HLM_MIN(count - done, (int64_t)STAGED_NUMBERS);
        hlm_copy(stream, reductions->on_host, numbers + done, part);
        HLM_TRY(hlm_stream_wait_within_stage(stream));
        HLM_TRY(hlm_combine(context->company, HLM_RANKS_SUM, reductions->on_host, part,
                            context->error));
        hlm_copy(stream, numbers + done, reductions->on_host, part);
    }
    return HLM_OK;
}

void hlm_reductions_close(hlm_reductions *reductions) {
    if (reductions->communicator) reductions->nccl.leave(reductions->communicator);
    free(reductions->on_host);
}
