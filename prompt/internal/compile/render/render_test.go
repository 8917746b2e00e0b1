package render

import (
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stet/stet/escape"
)

func TestEachVersionKeepsItsTags(t *testing.T) {
	const manyWords = "injected_context system_update host_notice late_tool_result tool_output conversation_summary " +
		"available_signing_identities background_work_update concurrent_user_messages conversation_digest conversation_members " +
		"message_sender plan_state trigger_context trigger_instructions user_action user_action_result window_context"
	for version, list := range map[Version]string{V1: manyWords + " attachments space", V2: manyWords} {
		var want []escape.Tag
		for _, name := range strings.Fields(list) {
			want = append(want, escape.Tag(name))
		}
		if got := version.Tags(); !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
			t.Errorf("version %d reserves %q", version, got)
		}
	}
}

var corpus = flag.String("corpus", "", "a folder of source code for TestSourceFilesAreLeftAlone")

// TestSourceFilesAreLeftAlone escapes every text file below a folder, by default
// that of package escape. A file may change only if it spells a tag of several words.
func TestSourceFilesAreLeftAlone(t *testing.T) {
	root := *corpus
	if root == "" {
		root = filepath.Join("..", "..", "..", "..", "escape")
	}
	var names []string
	for _, tag := range Newest.Tags() {
		names = append(names, strings.ReplaceAll(string(tag), "_", `[-_\s]+`))
	}
	spelled := regexp.MustCompile(`(?i)` + strings.Join(names, "|"))

	files, changed := 0, map[Version]int{}
	escapers := map[Version]escape.Sealer{V1: V1.Escaper(V1.Tags()), Newest: Newest.Escaper(Newest.Tags())}
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		data, err := os.ReadFile(path)
		if err != nil || !utf8.Valid(data) {
			return err
		}
		files++
		text := string(data)
		for version, escaper := range escapers {
			if escaper.Free(text) == text {
				continue
			}
			changed[version]++
			if version == Newest && !spelled.MatchString(text) {
				t.Errorf("%s is changed, and spells no tag", path)
			}
		}
		return nil
	})
	if err != nil || files == 0 {
		t.Fatalf("%d files: %v", files, err)
	}
	t.Logf("of %d text files, version 1 changes %d and version %d changes %d", files, changed[V1], Newest, changed[Newest])
}
