package space

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
)

// An Entry is a file or a directory at the top of an agent's memory.
type Entry struct {
	// Name is the name of the file or directory, without a path.
	Name string
	// Dir is true for a directory.
	Dir bool
	// Files counts the files in a directory, at any depth.
	Files int
}

// ReadMemory lists the top of fsys and counts the files below. It opens no file
// and follows no symbolic link. A nil fsys, or a root that does not exist yet,
// is an empty memory. The result is also empty on error, so a host can log the
// error and carry on.
func ReadMemory(ctx context.Context, fsys fs.FS) ([]Entry, error) {
	if fsys == nil {
		return nil, nil
	}
	var memory []Entry
	err := fs.WalkDir(fsys, ".", func(path string, d fs.DirEntry, err error) error {
		switch {
		case errors.Is(err, fs.ErrNotExist): // not made yet, or deleted during the walk
		case err != nil:
			return err
		case path == ".":
		case !strings.Contains(path, "/"):
			memory = append(memory, Entry{Name: path, Dir: d.IsDir()})
		case !d.IsDir():
			memory[len(memory)-1].Files++
		}
		return ctx.Err()
	})
	if err != nil {
		return nil, fmt.Errorf("space: reading memory: %w", err)
	}
	return memory, nil
}
