package sse

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

func TestRead(t *testing.T) {
	var got []string
	err := Read(strings.NewReader("\ufeffevent: a\r\ndata: 1\r\ndata:2\r\n\r\n: comment\n\ndata: cut"), func(name string, data []byte, complete bool) error {
		got = append(got, fmt.Sprintf("%s|%s|%v", name, data, complete))
		return nil
	})
	if want := []string{"a|1\n2|true", "|cut|false"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestAnOversizedEventNamesTheLimit(t *testing.T) {
	for name, stream := range map[string]string{
		"one line":   "data: 1\ndata: " + strings.Repeat("x", 200) + "\n\n",
		"many lines": strings.Repeat("data: xxxxxxxxxx\n", 20) + "\n",
	} {
		err := read(strings.NewReader(stream), 100, func(string, []byte, bool) error { return io.ErrUnexpectedEOF })
		if !errors.Is(err, bufio.ErrTooLong) || !strings.Contains(err.Error(), "limit of 100 bytes") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestAnyLineEnding(t *testing.T) {
	for _, end := range []string{"\n", "\r\n", "\r"} {
		var got []string
		stream := strings.NewReader(strings.ReplaceAll("event: a\ndata: 1\ndata: 2\n\ndata: 3\n\n", "\n", end))
		err := Read(iotest.OneByteReader(stream), func(name string, data []byte, complete bool) error {
			got = append(got, fmt.Sprintf("%s|%s|%v", name, data, complete))
			return nil
		})
		if want := []string{"a|1\n2|true", "|3|true"}; err != nil || !slices.Equal(got, want) {
			t.Errorf("%q: got %q, %v; want %q", end, got, err, want)
		}
	}
}

// Searching the line anew after each read would make this quadratic.
func TestALongEventComesByteByByte(t *testing.T) {
	want := strings.Repeat("a", 2<<20)
	got := ""
	err := Read(iotest.OneByteReader(strings.NewReader("data: "+want+"\r\n\r\n")), func(_ string, data []byte, _ bool) error {
		got += string(data)
		return nil
	})
	if err != nil || got != want {
		t.Errorf("got %d of %d bytes, and the error %v", len(got), len(want), err)
	}
}
