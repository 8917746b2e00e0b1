package main

import (
	"os"
	"strings"
	"testing"
)

// TestMain lets the test binary be the child process.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "serve" {
		serve()
		return
	}
	m.Run()
}

func TestRevokingTheGrantRemovesTheServersText(t *testing.T) {
	const want = `User: Can I deploy today?
  in the request: Deploys are frozen on Fridays.
User: Which database do we use?
  in the request: Deploys are frozen on Fridays.
  in the request: The database is PostgreSQL 17.
The host revokes the server's grant.
User: Then deploy the database.
  the request declares a cache break
User: Thanks.
`
	var out strings.Builder
	if err := run(t.Context(), &out); err != nil {
		t.Fatal(err)
	}
	if out.String() != want {
		t.Errorf("got:\n%s\nwant:\n%s", &out, want)
	}
}
