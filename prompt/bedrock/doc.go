// Package bedrock is the wire format of Amazon Bedrock's Converse API.
//
//	c, err := prompt.New(bedrock.Model("us.anthropic.claude-sonnet-4-6"))
//
// Sign a request's Body and post it to its Path, which holds the escaped model
// id and says whether the reply is streamed. A stream comes in AWS's binary
// framing, which the request's AcceptStream reads.
//
// # Models
//
// Claude and Nova models get cache markers, which Bedrock calls cache points.
// Claude and GPT models have the facts and list prices that their makers give,
// though a regional profile may cost a tenth more. Other models get cautious
// traits. Thinking and server-tool blocks go back only to models of the vendor
// that wrote them. An application inference profile hides its model, so look
// the model up and then set ID to the profile's ARN.
//
// System messages and tool changes inside a conversation are off, since it is not
// known which models take them here. They are sent if Traits asks for them.
//
// # Documents
//
// Bedrock wants each document to have a unique name from a small alphabet, and
// text beside it. A name that breaks those rules is rewritten, and a line of text is
// added where there is none. Claude takes no document but a PDF in the same turn as
// a tool result, so a short reply is put between the two.
package bedrock
