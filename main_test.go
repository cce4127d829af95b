package manyfold_test

import (
	"testing"

	"github.com/manyfold-go/manyfold/internal/trial"
)

func TestMain(m *testing.M) { trial.Main(m) }
