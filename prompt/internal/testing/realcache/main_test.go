package realcache

import (
	"testing"

	"github.com/stet/stet/internal/testing/llamatest"
	"github.com/stet/stet/internal/testing/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m, llamatest.Present()) }
