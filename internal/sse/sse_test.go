package sse

import (
	"fmt"
	"slices"
	"strings"
	"testing"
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
