package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/stet/stet/prompt/history"
)

// load reads a conversation. A missing or blank file is a new one.
func load(path string) ([]history.Message, error) {
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if data = bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\uFEFF"))); len(data) == 0 {
		return nil, nil
	}
	var messages []history.Message
	if err := json.Unmarshal(data, &messages); err != nil {
		return nil, fmt.Errorf("%s is not a saved conversation; repair it or choose another -file: %w", path, err)
	}
	return messages, nil
}

// save replaces the file in one step, so a crash leaves the old conversation or
// the new. The messages are all there is to store: their receipts hold the rest.
func save(path string, messages []history.Message) error {
	data, err := json.MarshalIndent(messages, "", "  ")
	if err != nil {
		return err
	}
	temp, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".*")
	if err != nil {
		return fmt.Errorf("saving %s: %w", path, err)
	}
	defer os.Remove(temp.Name())
	_, err = temp.Write(append(data, '\n'))
	if err := errors.Join(err, temp.Sync(), temp.Close()); err != nil {
		return fmt.Errorf("saving %s: %w", path, err)
	}
	return os.Rename(temp.Name(), path)
}
