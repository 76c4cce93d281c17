"""Times llama.cpp on the model of decoder.py: a prompt, and a token after it.

    python llama_cpp.py FOLDER [--threads N]

`llama-bench` must be on the PATH. Its files are written into FOLDER, with the same weights and the same types as the
ONNX ones: Q4_0 has blocks of 32. Its cache is always f16, since `llama-bench` offers no f32 one.
"""

import argparse
import json
import subprocess
from pathlib import Path

import gguf
import torch
import transformers
from decoder import PROMPT, TOKENS
from export_decoder import SMOLLM2

TYPES = {
    "f32": gguf.GGMLQuantizationType.F32,
    "f16": gguf.GGMLQuantizationType.F16,
    "q4": gguf.GGMLQuantizationType.Q4_0,
}


def write(path: Path, kind: gguf.GGMLQuantizationType) -> None:
    """The file is only for timing: it has no vocabulary, and its heads are not reordered for llama.cpp's rotation."""
    net = transformers.AutoModelForCausalLM.from_pretrained(SMOLLM2, dtype=torch.float32)
    config = net.config
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_tokenizer_model("none")
    writer.add_vocab_size(config.vocab_size)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_block_count(config.num_hidden_layers)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    for name, weights in net.named_parameters():
        own = kind if weights.ndim == 2 else TYPES["f32"]
        data = gguf.quantize(weights.detach().numpy(), own)
        writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), data, raw_dtype=own)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def milliseconds(path: Path, threads: int, *options: object) -> float:
    command = ["llama-bench", "-m", path, "-t", threads, "-r", 1, "-o", "json", *options]
    [result] = json.loads(subprocess.check_output([str(x) for x in command]))
    return float(result["avg_ns"]) / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description="Time llama.cpp on SmolLM2.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--threads", type=int, default=1)
    args = parser.parse_args()
    print(f"\n| llama.cpp, threads: {args.threads} | token, ms | prompt, ms |\n|---|---|---|")
    for name, kind in TYPES.items():
        path = args.folder / f"{name}.gguf"
        if not path.exists():
            write(path, kind)
        token = milliseconds(path, args.threads, "-p", 0, "-d", PROMPT, "-n", TOKENS) / TOKENS
        print(f"| {name} | {token:.2f} | {milliseconds(path, args.threads, '-p', PROMPT, '-n', 0):.0f} |", flush=True)


if __name__ == "__main__":
    main()
