"""Steps are short and much alike, so they are deflated against a sample, to about a third of their size."""

import zlib

# Part of the storage format: what is stored cannot be read with any other sample.
_SAMPLE = (
    b'"failed","tool_error"]]"waiting","Approval"]]"stopped","Guardrails"]]["Customize","request.instructions",'
    b'["BrandVoice","request.instructions",["Links","request.message_tokens",["Summarize","request.messages",'
    b'["FilterTools","request.tools",["PersonalData","message.content","request.transforms",0,1],'
    b'[["input",1800000000000000,100,"email","msg_ct00000",[["Timestamp","message.notes",0,1]]]]'
    b'[["tool",1800000000000000,100,"seo","",[["Untrusted","result.notes",0,1],["Timestamp","result.notes",1,2]],'
    b'[],"search_knowledge_base"]][["model",1800000000000000,1000,"ads","msg_ct00000",'
    b'[["PickModel","request.model",null,"main/gpt-"],["TrimResults","request.tools",15,14],'
    b'["CachePrompt","request.cache",false,true]],[["",1,[[1,1]]]]]]'
)
_NO_HEADER_SMALL_WINDOW = -11


def deflate(steps: bytes) -> bytes:
    deflater = zlib.compressobj(wbits=_NO_HEADER_SMALL_WINDOW, memLevel=2, zdict=_SAMPLE)
    return deflater.compress(steps) + deflater.flush()


def inflate(stored: bytes) -> bytes:
    return zlib.decompressobj(_NO_HEADER_SMALL_WINDOW, _SAMPLE).decompress(stored)
