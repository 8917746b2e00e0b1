// Package testenv finds what some tests need from outside the repository.
package testenv

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

// Missing skips the test for the given reason, or fails it when CI=true, where
// everything must be present.
func Missing(t testing.TB, reason string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatal(reason)
	}
	t.Skip(reason)
}

// Main is the TestMain of a package whose tests all need the same thing. If that is
// missing they all skip, and go test would print a plain "ok". Main then prints the
// line that makes go test add "[no tests to run]".
func Main(m *testing.M, present bool) {
	if m.Run() == 0 && !present {
		fmt.Println("testing: warning: no tests to run")
	}
}

// Root returns the directory of the root module. It searches upward from the
// test's directory, since -trimpath leaves no source paths in a test binary.
func Root() string {
	dir, _ := os.Getwd()
	for dir != filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "docs", "api.txt")); err == nil {
			break
		}
		dir = filepath.Dir(dir)
	}
	return dir
}

// Shared returns the path of a file in the folder of public test data, which
// stands beside the checkout.
func Shared(t testing.TB, name string) string {
	t.Helper()
	path := filepath.Join(Root(), "..", "shared", name)
	if _, err := os.Stat(path); err != nil {
		Missing(t, "needs test data that is not in the repository (see CONTRIBUTING.md): "+err.Error())
	}
	return path
}
