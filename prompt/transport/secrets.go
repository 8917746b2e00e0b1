package transport

import (
	"slices"
	"strconv"
	"strings"

	"github.com/stet/stet/internal/digest"
	"github.com/stet/stet/internal/jsonx"
)

// A body can hold credentials for the remote tools that the provider is to call.
// Keys are compared in lower case, without underscores.
var (
	secretKeys = []string{"authorization", "authorizationtoken", "headers", "extraheaders", "apikey", "authconfig", "domainsecrets"}
	// promptKeys hold conversation and schemas, where such a key is only a word.
	promptKeys = []string{"messages", "input", "contents", "properties", "$defs", "definitions"}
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
		name := strings.ToLower(strings.ReplaceAll(key, "_", ""))
		if secret || !slices.Contains(promptKeys, name) {
			edits = findSecrets(edits, member, path.Text(key), secret || slices.Contains(secretKeys, name))
		}
	}
	return edits
}

// withoutSecrets returns r with placeholders for its credentials.
func (r *request) withoutSecrets() (*request, []jsonx.Edit, error) {
	edits := findSecrets(nil, r.root, 0, false)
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
	for _, place := range findSecrets(nil, r.root, 0, false) {
		if i := slices.IndexFunc(hidden, func(e jsonx.Edit) bool { return e.New == string(place.Old.Value) }); i >= 0 {
			edits = append(edits, jsonx.Edit{Old: place.Old, New: string(hidden[i].Old.Value)})
		}
	}
	return newRequest(r.model, jsonx.Apply(r.text, edits))
}
