package transport

import (
	"slices"
	"strconv"
	"strings"

	"github.com/stet/stet/internal/digest"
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
// in v. A placeholder depends on the credential's path, and not on its value.
func findSecrets(edits []jsonx.Edit, v jsonx.Span, path digest.Sum, secret bool) []jsonx.Edit {
	if secret && v.IsString() {
		return append(edits, jsonx.Edit{Old: v, New: strconv.Quote("redacted-" + path.Hex())})
	}
	for i, item := range v.Elements() {
		edits = findSecrets(edits, item, path.Int(i), secret)
	}
	for key, member := range v.Fields() {
		name := strings.ToLower(separators.Replace(key))
		switch {
		case secret || !slices.Contains(promptKeys, name):
			isSecret := slices.ContainsFunc(secretEndings, func(ending string) bool { return strings.HasSuffix(name, ending) })
			edits = findSecrets(edits, member, path.Text(key), secret || isSecret)
		case name == "input": // OpenAI Responses also declares tools among the messages
			for i, item := range member.Elements() {
				edits = findSecrets(edits, item.Field("tools"), path.Text(key).Int(i), false)
			}
		}
	}
	return edits
}

// secrets is findSecrets for all of r.
func (r *request) secrets() []jsonx.Edit {
	edits := findSecrets(nil, r.abridged.short, 0, false)
	for i := range edits {
		edits[i].Old = r.abridged.expand(edits[i].Old)
	}
	return edits
}

// withoutSecrets returns r with placeholders for its credentials.
func (r *request) withoutSecrets() (*request, []jsonx.Edit, error) {
	edits := r.secrets()
	if len(edits) == 0 {
		return r, nil, nil
	}
	hidden, err := newRequest(r.model, jsonx.Apply(r.text, edits))
	return hidden, edits, err
}

// withSecrets undoes withoutSecrets on a request that was compiled from its
// result. It looks only where credentials stand, so a message that imitates a
// placeholder gets none.
func (r *request) withSecrets(hidden []jsonx.Edit) (*request, error) {
	if len(hidden) == 0 {
		return r, nil
	}
	var edits []jsonx.Edit
	for _, place := range r.secrets() {
		if i := slices.IndexFunc(hidden, func(e jsonx.Edit) bool { return e.New == string(place.Old.Value) }); i >= 0 {
			edits = append(edits, jsonx.Edit{Old: place.Old, New: string(hidden[i].Old.Value)})
		}
	}
	return newRequest(r.model, jsonx.Apply(r.text, edits))
}
