/* gzip and bzip2 behind one call, in both directions. */
#ifndef HLM_IO_CODEC_H
#define HLM_IO_CODEC_H

#include <bzlib.h>
#include <zlib.h>

#include "base/common.h"

typedef enum { HLM_PLAIN, HLM_GZIP, HLM_BZIP2 } hlm_compression;

/* The part of a buffer that has not been used yet. */
typedef struct {
    char *at;
    size_t left;
} hlm_bytes;

/* Set the first two fields and zero the rest. */
typedef struct {
    hlm_compression compression;
    bool compressing;
    bool in_stream;
    union {
        z_stream gzip;
        bz_stream bzip2;
    };
} hlm_codec;

typedef enum {
    HLM_CODEC_MORE,
    HLM_CODEC_END, /* of a stream; the next step would begin another */
    HLM_CODEC_DAMAGED,
    HLM_CODEC_NO_MEMORY
} hlm_codec_result;

/* Converts what it can, and advances both buffers. `last` tells a compressor to end its stream. */
hlm_codec_result hlm_codec_step(hlm_codec *codec, hlm_bytes *from, hlm_bytes *to, bool last);
void hlm_codec_release(hlm_codec *codec);

#endif
