#include "io/codec.h"

#include <limits.h>

enum {
    GZIP_WINDOW = MAX_WBITS + 16, /* the 16 asks for gzip's header */
    GZIP_LEVEL = 3,               /* higher levels take longer than the solve */
    GZIP_MEMORY_LEVEL = 8,
    BZIP2_LEVEL = 9
};

static bool begin_stream(hlm_codec *codec) {
    if (codec->compression == HLM_GZIP) {
        codec->gzip = (z_stream){0};
        if (!codec->compressing) return inflateInit2(&codec->gzip, GZIP_WINDOW) == Z_OK;
        return deflateInit2(&codec->gzip, GZIP_LEVEL, Z_DEFLATED, GZIP_WINDOW, GZIP_MEMORY_LEVEL,
                            Z_DEFAULT_STRATEGY) == Z_OK;
    }
    codec->bzip2 = (bz_stream){0};
    if (!codec->compressing) return BZ2_bzDecompressInit(&codec->bzip2, 0, 0) == BZ_OK;
    return BZ2_bzCompressInit(&codec->bzip2, BZIP2_LEVEL, 0, 0) == BZ_OK;
}

void hlm_codec_release(hlm_codec *codec) {
    if (!codec->in_stream) return;
    codec->in_stream = false;
    if (codec->compression == HLM_GZIP)
        (void)(codec->compressing ? deflateEnd : inflateEnd)(&codec->gzip);
    else
        (void)(codec->compressing ? BZ2_bzCompressEnd : BZ2_bzDecompressEnd)(&codec->bzip2);
}

static unsigned int portion(const hlm_bytes *bytes) {
    return (unsigned int)HLM_MIN(bytes->left, UINT_MAX);
}

static void advance(hlm_bytes *bytes, char *at) {
    bytes->left -= (size_t)(at - bytes->at);
    bytes->at = at;
}

static hlm_codec_result step_gzip(hlm_codec *codec, hlm_bytes *from, hlm_bytes *to, bool last) {
    z_stream *stream = &codec->gzip;
    stream->next_in = (Bytef *)from->at, stream->avail_in = portion(from);
    stream->next_out = (Bytef *)to->at, stream->avail_out = portion(to);
    const int code = codec->compressing ? deflate(stream, last ? Z_FINISH : Z_NO_FLUSH)
                                        : inflate(stream, Z_NO_FLUSH);
    advance(from, (char *)stream->next_in);
    advance(to, (char *)stream->next_out);
    if (code == Z_OK || code == Z_BUF_ERROR) return HLM_CODEC_MORE;
    if (code == Z_STREAM_END) return HLM_CODEC_END;
    return code == Z_MEM_ERROR ? HLM_CODEC_NO_MEMORY : HLM_CODEC_DAMAGED;
}

static hlm_codec_result step_bzip2(hlm_codec *codec, hlm_bytes *from, hlm_bytes *to, bool last) {
    bz_stream *stream = &codec->bzip2;
    stream->next_in = from->at, stream->avail_in = portion(from);
    stream->next_out = to->at, stream->avail_out = portion(to);
    const int code = codec->compressing ? BZ2_bzCompress(stream, last ? BZ_FINISH : BZ_RUN)
                                        : BZ2_bzDecompress(stream);
    advance(from, stream->next_in);
    advance(to, stream->next_out);
    if (code == BZ_STREAM_END) return HLM_CODEC_END;
    if (code >= BZ_OK) return HLM_CODEC_MORE;
    return code == BZ_MEM_ERROR ? HLM_CODEC_NO_MEMORY : HLM_CODEC_DAMAGED;
}

hlm_codec_result hlm_codec_step(hlm_codec *codec, hlm_bytes *from, hlm_bytes *to, bool last) {
    if (!codec->in_stream && !begin_stream(codec)) return HLM_CODEC_NO_MEMORY;
    codec->in_stream = true;
    const hlm_codec_result result = codec->compression == HLM_GZIP
                                        ? step_gzip(codec, from, to, last)
                                        : step_bzip2(codec, from, to, last);
    if (result == HLM_CODEC_END) hlm_codec_release(codec);
    return result;
}
