package bedrock

// releasedFamilies is the table of render version 1. Stored conversations depend
// on it, so it never changes.
var releasedFamilies = []family{
	{prefix: "amazon.nova-2", window: 1_000_000, maxOutput: 65_535, nova: true, effortField: novaReasoning},
	{prefix: "amazon.nova-premier", window: 1_000_000, maxOutput: 32_000, nova: true},
	{prefix: "amazon.nova-pro", window: 300_000, maxOutput: 10_000, nova: true},
	{prefix: "amazon.nova-lite", window: 300_000, maxOutput: 10_000, nova: true},
	{prefix: "amazon.nova-micro", window: 128_000, maxOutput: 10_000, nova: true, noImages: true},
	{prefix: "amazon.nova", nova: true},
	{prefix: "amazon.titan-text", noImages: true},
	{prefix: "deepseek.r1", window: 128_000, noImages: true},
	{prefix: "mistral.pixtral", window: 128_000, documentResults: true},
	{prefix: "openai.gpt-oss", window: 128_000, noImages: true, effortField: flatEffort},
}
