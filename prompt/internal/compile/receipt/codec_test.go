package receipt

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/stet/stet/internal/digest"
	"github.com/stet/stet/prompt/history"
)

// fill sets every field that can be set, so that one which the hand-written
// decoder forgets shows as a difference.
func fill(v reflect.Value, depth int) {
	if !v.CanSet() || depth > 6 {
		return
	}
	switch v.Kind() {
	case reflect.Struct:
		for i := range v.NumField() {
			fill(v.Field(i), depth+1)
		}
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem(), depth)
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0), depth)
	case reflect.String:
		if v.SetString(`{"é":"<\u0000\n>"}`); v.Type() == reflect.TypeFor[Slot]() {
			v.SetString(string(Note))
		}
	case reflect.Bool:
		v.SetBool(true)
	case reflect.Int:
		v.SetInt(1)
	case reflect.Uint64:
		v.SetUint(1<<63 + uint64(v.UnsafeAddr()%251))
	}
}

func full() (r Receipt, b Base) {
	fill(reflect.ValueOf(&r).Elem(), 0)
	fill(reflect.ValueOf(&b).Elem(), 0)
	r.Base = b.JSON()
	r.Edition = Edition
	// The ledger works this out, so it is not stored.
	r.Entries[0].Introduces = false
	return r, b
}

func TestEveryFieldSurvives(t *testing.T) {
	want, wantBase := full()
	var got Receipt
	if err := got.Decode(want.String()); err != nil {
		t.Fatal(err)
	}
	gotBase, err := DecodeBase(got.Base)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, got, cmpopts.IgnoreFields(Receipt{}, "ID")) + cmp.Diff(&wantBase, gotBase); diff != "" {
		t.Error(diff)
	}
}

func TestAnyChangeIsDamage(t *testing.T) {
	r, _ := full()
	text := r.String()
	for i := range len(text) {
		for _, changed := range []string{text[:i], text[:i] + "#" + text[i+1:]} {
			if err := new(Receipt).Decode(changed); changed != text && (err == nil || errors.Is(err, history.ErrNewer)) {
				t.Fatalf("Decode(%q) = %v", changed, err)
			}
		}
	}
}

func TestLaterVersionsAreNamed(t *testing.T) {
	if err := new(Receipt).Decode(fmt.Sprintf("stet%d.anything", Edition+1)); !errors.Is(err, history.ErrNewer) {
		t.Errorf("a later receipt gives %v", err)
	}
}

func FuzzDecode(f *testing.F) {
	r, _ := full()
	f.Add(strings.SplitN(r.String(), ".", 3)[2])
	f.Add(`{"sums":"AAAAAAAAAAE","add":[{"slot":"tool"}]}`)
	f.Fuzz(func(t *testing.T, body string) {
		var first, second Receipt
		_ = first.Decode(body) // must not panic
		if first.Decode("stet1."+digest.Of(body).Hex()+"."+body) != nil {
			return
		}
		_, _ = DecodeBase(first.Base) // nor this
		first.Base = ""
		if err := second.Decode(first.String()); err != nil {
			t.Fatalf("%q is read, but not once it is written again: %v", body, err)
		}
		if first.Sums != second.Sums || first.Seen != second.Seen || len(first.Entries) != len(second.Entries) {
			t.Fatalf("%q changes when it is written again", body)
		}
	})
}
