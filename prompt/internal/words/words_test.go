package words

import (
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stet/stet/internal/seal"
)

var corpus = flag.String("corpus", "", "a folder of source code for TestSourceFilesAreLeftAlone")

// TestSourceFilesAreLeftAlone escapes every text file below a folder, by default
// that of package escape. A file may change only if it spells a tag of several words.
func TestSourceFilesAreLeftAlone(t *testing.T) {
	root := *corpus
	if root == "" {
		root = filepath.Join("..", "..", "..", "escape")
	}
	var names []string
	for _, tag := range Tags() {
		names = append(names, strings.ReplaceAll(string(tag), "_", `[-_\s]+`))
	}
	spelled := regexp.MustCompile(`(?i)` + strings.Join(names, "|"))

	files, changed := 0, 0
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
		if escaper := seal.New(Tags(), nil); escaper.Free(text) != text {
			changed++
			if !spelled.MatchString(text) {
				t.Errorf("%s is changed, and spells no tag", path)
			}
		}
		return nil
	})
	if err != nil || files == 0 {
		t.Fatalf("%d files: %v", files, err)
	}
	t.Logf("%d of %d text files are changed", changed, files)
}
