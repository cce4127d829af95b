// Package gen makes test data from a spec such as gen:lowrank:100000x500,rank=10.
// Each rank makes its own part, and the data is the same for any number of ranks.
package gen

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/manyfold-go/manyfold/internal/fault"
	"github.com/manyfold-go/manyfold/internal/format"
	"github.com/manyfold-go/manyfold/internal/kernel"
	"github.com/manyfold-go/manyfold/internal/random"
	"github.com/manyfold-go/manyfold/internal/sparse"
)

// Prefix begins every spec.
const Prefix = "gen:"

type spec struct {
	text     string
	shape    []int
	settings map[string]float64
}

type kind struct {
	minSides, maxSides int
	example            string
	defaults           map[string]float64
	open               func(spec) (format.Source, error)
}

var kinds = map[string]kind{
	"lowrank":  {2, 2, "100000x500", map[string]float64{"rank": 10, "noise": 0.01, "decay": 0.5}, openModel},
	"cp":       {2, kernel.MaxOrder, "100x100x100", map[string]float64{"rank": 10, "noise": 0.01, "decay": 0}, openModel},
	"sparsecp": {2, kernel.MaxOrder, "1000x1000x1000", map[string]float64{"rank": 10, "entries": 100_000}, openEvents},
	"graph":    {1, 1, "100000", map[string]float64{"degree": 16, "communities": 10, "mixing": 0.2}, openGraph},
	"mesh":     {1, 8, "50x50x50", map[string]float64{}, openMesh},
}

// Open parses a spec.
func Open(text string) (format.Source, error) {
	name, rest, _ := strings.Cut(strings.TrimPrefix(text, Prefix), ":")
	k, known := kinds[name]
	if !known {
		return nil, fault.Inputf("%s: the kind must be one of %s", text, keys(kinds))
	}
	s, fields := spec{text: text, settings: maps.Clone(k.defaults)}, strings.Split(rest, ",")
	s.settings["seed"] = 0
	valid := true
	for side := range strings.SplitSeq(fields[0], "x") {
		n, err := strconv.ParseFloat(side, 64)
		valid = valid && err == nil && n >= 1 && n <= sparse.MaxSide && n == math.Trunc(n)
		s.shape = append(s.shape, int(n))
	}
	if !valid || len(s.shape) < k.minSides || len(s.shape) > k.maxSides {
		return nil, fault.Inputf("%s: expected a shape as in %s%s:%s, with sides from 1 to %d", text, Prefix, name, k.example, sparse.MaxSide)
	}
	for _, field := range fields[1:] {
		key, written, _ := strings.Cut(field, "=")
		if _, known := s.settings[key]; !known {
			return nil, fault.Inputf("%s: %q is not a setting of %s, which has %s", text, key, name, keys(s.settings))
		}
		value, err := strconv.ParseFloat(written, 64)
		if limit := limits[key]; err != nil || !(value >= limit.least && value <= limit.most) || limit.whole && value != math.Trunc(value) {
			return nil, fault.Inputf("%s: %s must be a number from %g to %g, and whole if it counts something", text, key, limit.least, limit.most)
		}
		s.settings[key] = value
	}
	return k.open(s)
}

var limits = map[string]struct {
	least, most float64
	whole       bool
}{
	"seed": {0, 1 << 53, true}, "rank": {1, 10_000, true}, "entries": {1, 1 << 48, true}, "communities": {1, sparse.MaxSide, true},
	"noise": {0, 1e6, false}, "decay": {0, 100, false}, "degree": {0, 1e5, false}, "mixing": {0, 1, false},
}

func keys[V kind | float64](m map[string]V) string {
	return strings.Join(slices.Sorted(maps.Keys(m)), ", ")
}

func (s spec) Name() string { return s.text }

func (s spec) stream(purpose string) random.Stream {
	return random.New(uint64(s.settings["seed"]), "gen "+purpose)
}

// cells returns the product of the sides, or an error if it passes the limit.
func (s spec) cells(limit int) (int, error) {
	cells := 1.0
	for _, side := range s.shape {
		if cells *= float64(side); cells > float64(limit) {
			return 0, fault.Inputf("%s: the shape is past the limit of %d cells", s.text, limit)
		}
	}
	return int(cells), nil
}
