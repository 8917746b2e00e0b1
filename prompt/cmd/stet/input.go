package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/stet/stet/internal/jsonx"
)

// maxBodyBytes is the size of the largest body, which is more than any provider takes.
const maxBodyBytes = 128 << 20

var errTooLarge = fmt.Errorf("the body is larger than the limit of %d MiB", maxBodyBytes>>20)

// An input is the file or standard input of a command.
type input struct {
	*bufio.Reader
	name string
	file *os.File    // nil for standard input
	info os.FileInfo // nil if unknown
}

func open(name string, stdin io.Reader) (*input, error) {
	in, source := &input{name: "standard input"}, stdin
	if name != "-" {
		f, err := os.Open(name)
		if err != nil {
			return nil, err
		}
		in.name = name
		in.file = f
		source = f
	}
	if f, ok := source.(*os.File); ok {
		in.info, _ = f.Stat()
	}
	in.Reader = bufio.NewReaderSize(transform.NewReader(source, unicode.BOMOverride(transform.Nop)), 256<<10)

	start, err := in.Peek(2)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
	case string(start) == "\x1f\x8b":
		err = in.fault(errors.New("it is compressed; pipe it through gunzip"))
	case bytes.IndexByte(start, 0) >= 0:
		err = in.fault(errors.New("it is binary, or UTF-16 with no byte-order mark; save it as UTF-8"))
	default:
		return in, nil
	}
	in.close()
	return nil, err
}

func (in *input) close() {
	if in.file != nil {
		_ = in.file.Close() // it was only read
	}
}

func (in *input) fault(err error) error {
	var syntax *jsonx.SyntaxError
	if errors.As(err, &syntax) && syntax.Trailing() {
		return fmt.Errorf("%s: %w; this command takes one body, and check and explain take a log", in.name, err)
	}
	return fmt.Errorf("%s: %w", in.name, err)
}

// body reads the whole input, which holds one JSON value.
func (in *input) body() ([]byte, error) {
	if in.info != nil && in.info.Size() > maxBodyBytes {
		return nil, in.fault(errTooLarge)
	}
	data, err := io.ReadAll(io.LimitReader(in, maxBodyBytes+1))
	switch {
	case err != nil:
		return nil, err
	case len(data) > maxBodyBytes:
		return nil, in.fault(errTooLarge)
	case len(bytes.TrimSpace(data)) == 0:
		return nil, in.fault(errors.New("it is empty"))
	}
	return data, nil
}
