package llamatest

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand"
)

const (
	contextLen = 32768
	hidden     = 32 // a multiple of 8, so every F32 tensor stays 32-byte aligned
	feedFwd    = 64
)

// chatTemplate is ChatML with tools. It renders every message in place and
// independently of later ones, so any cache miss is the request's doing.
const chatTemplate = `
{%- if tools -%}
  {{- '<|im_start|>system\n<tools>\n' -}}
  {%- for t in tools -%}{{- t | tojson -}}{{- '\n' -}}{%- endfor -%}
  {{- '</tools><|im_end|>\n' -}}
{%- endif -%}
{%- for m in messages -%}
  {{- '<|im_start|>' + m.role + '\n' -}}
  {%- if m.content -%}{{- m.content -}}{%- endif -%}
  {%- for c in m.tool_calls or [] -%}
    {{- '<tool_call>\n{"name": "' + c.function.name + '", "arguments": ' -}}
    {{- c.function.arguments | tojson -}}{{- '}\n</tool_call>' -}}
  {%- endfor -%}
  {{- '<|im_end|>\n' -}}
{%- endfor -%}
{%- if add_generation_prompt -%}{{- '<|im_start|>assistant\n' -}}{%- endif -%}`

// A section is a counted run of metadata entries or tensor descriptors.
type section struct {
	bytes.Buffer
	count uint64
}

// put appends little-endian values; strings get a 64-bit length prefix.
func (s *section) put(values ...any) {
	for _, v := range values {
		if str, ok := v.(string); ok {
			s.put(uint64(len(str)), []byte(str))
		} else if err := binary.Write(s, binary.LittleEndian, v); err != nil {
			panic(err) // a value of no fixed size: a mistake in this file
		}
	}
}

// entry appends one named record.
func (s *section) entry(name string, values ...any) {
	s.count++
	s.put(name)
	s.put(values...)
}

// GGUF metadata value types.
const tU32, tI32, tF32, tBool, tString, tArray uint32 = 4, 5, 6, 7, 8, 9

// model returns a one-layer llama model with random weights, in GGUF version 3.
func model() []byte {
	// SentencePiece vocabulary: unknown, two control tokens, the space marker
	// (without it a space costs three tokens), then one token per byte.
	tokens := []any{"<unk>", "<|im_start|>", "<|im_end|>", "\u2581"}
	kinds := []int32{2, 3, 3, 1} // 1 normal, 2 unknown, 3 control, 6 byte
	firstByte := len(tokens)
	for b := range 256 {
		tokens = append(tokens, fmt.Sprintf("<0x%02X>", b))
		kinds = append(kinds, 6)
	}
	vocab := uint64(len(tokens))

	var meta section
	meta.entry("general.architecture", tString, "llama")
	meta.entry("llama.context_length", tU32, uint32(contextLen))
	meta.entry("llama.embedding_length", tU32, uint32(hidden))
	meta.entry("llama.feed_forward_length", tU32, uint32(feedFwd))
	meta.entry("llama.block_count", tU32, uint32(1))
	meta.entry("llama.attention.head_count", tU32, uint32(1))
	meta.entry("llama.attention.layer_norm_rms_epsilon", tF32, float32(1e-5))
	meta.entry("tokenizer.ggml.model", tString, "llama")
	meta.entry("tokenizer.ggml.tokens", tArray, tString, vocab)
	meta.put(tokens...)
	meta.entry("tokenizer.ggml.token_type", tArray, tI32, vocab, kinds)
	meta.entry("tokenizer.ggml.eos_token_id", tU32, uint32(2))
	meta.entry("tokenizer.ggml.add_bos_token", tBool, false)
	meta.entry("tokenizer.ggml.add_space_prefix", tBool, false)
	meta.entry("tokenizer.chat_template", tString, chatTemplate)

	var index, data section
	tensor := func(name string, cols, rows uint64, value func(row, col int) float32) {
		// Two dimensions, element type 0 (F32), offset into the data section.
		index.entry(name+".weight", uint32(2), cols, rows, uint32(0), uint64(data.Len()))
		for i := range int(rows * cols) {
			data.put(value(i/int(cols), i%int(cols)))
		}
	}
	rng := rand.New(rand.NewSource(1)) // fixed seed: the file is reproducible
	noise := func(_, _ int) float32 { return (rng.Float32() - 0.5) / 10 }
	ones := func(_, _ int) float32 { return 1 }

	// Channel 0 of every embedding is 1 and the output layer maps it to a-z,
	// so replies are plain letters and never invalid UTF-8.
	tensor("token_embd", hidden, vocab, func(row, col int) float32 {
		if col == 0 {
			return 1
		}
		return noise(row, col)
	})
	tensor("output", hidden, vocab, func(row, col int) float32 {
		if b := row - firstByte; col == 0 && b >= 'a' && b <= 'z' {
			return 10
		}
		return noise(row, col)
	})
	for _, name := range []string{"output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"} {
		tensor(name, hidden, 1, ones)
	}
	for _, name := range []string{"q", "k", "v", "output"} {
		tensor("blk.0.attn_"+name, hidden, hidden, noise)
	}
	tensor("blk.0.ffn_gate", hidden, feedFwd, noise)
	tensor("blk.0.ffn_up", hidden, feedFwd, noise)
	tensor("blk.0.ffn_down", feedFwd, hidden, noise)

	var file section
	file.put([]byte("GGUF"), uint32(3), index.count, meta.count, meta.Bytes(), index.Bytes())
	file.put(make([]byte, -file.Len()&31), data.Bytes()) // data starts 32-byte aligned
	return file.Bytes()
}
