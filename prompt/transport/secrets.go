package transport

import (
	"slices"
	"strings"

	"github.com/stet/stet/internal/jsonx"
)

// A body can hold credentials: for the remote tools that the provider is to call, and
// for a gateway. Keys are compared in lower case, without underscores and hyphens.
var (
	// secretEndings end the keys of credentials. A URL can hold one in any of its parts.
	secretEndings = []string{
		"authorization", "authentication", "auth", "authconfig", "headers", "url", "token", "secret", "secrets", "password",
		"credential", "credentials", "connectionstring", "apikey", "accesskey", "secretkey", "privatekey", "embeddingkey",
	}
	// promptKeys hold conversation and schemas, where such a key is only a word.
	promptKeys = []string{"messages", "input", "contents", "properties", "$defs", "definitions", "inputexamples"}
	separators = strings.NewReplacer("_", "", "-", "")
)

// findSecrets appends an edit that puts a placeholder in place of each credential
// in v.
func findSecrets(edits []jsonx.Edit, v jsonx.Span, secret bool) []jsonx.Edit {
	if secret && v.IsString() {
		return append(edits, jsonx.Edit{Old: v, New: `"redacted"`})
	}
	for _, item := range v.Elements() {
		edits = findSecrets(edits, item, secret)
	}
	for key, member := range v.Fields() {
		name := strings.ToLower(separators.Replace(key))
		switch {
		case secret || !slices.Contains(promptKeys, name):
			isSecret := slices.ContainsFunc(secretEndings, func(ending string) bool { return strings.HasSuffix(name, ending) })
			edits = findSecrets(edits, member, secret || isSecret)
		case name == "input": // OpenAI Responses also declares tools among the messages
			for _, item := range member.Elements() {
				edits = findSecrets(edits, item.Field("tools"), false)
			}
		}
	}
	return edits
}
