// Package job is what a coordinator and its workers agree on: the spec, the
// result, and one entry for each command that joins input, algorithm and outputs.
package job

import (
	"github.com/manyfold-go/manyfold/algorithms"
	"github.com/manyfold-go/manyfold/collectives"
	"github.com/manyfold-go/manyfold/internal/source"
)

// Spec is a job.
type Spec struct {
	Command     string
	Input       string
	Options     Options
	Compression collectives.Compression
	CSV         bool // the arrays will be saved as tables, with the input's names
}

// Options are all that decides a job's answer, apart from its input. A command ignores those that it has no flag for.
type Options struct {
	Rank       int     `json:"rank,omitempty"`
	Tol        float64 `json:"tol"`
	Iters      int     `json:"iters,omitempty"`
	Seed       uint64  `json:"seed"`
	Method     string  `json:"method,omitempty"`
	Which      string  `json:"which,omitempty"`
	ValuesOnly bool    `json:"values_only,omitempty"`
	ROnly      bool    `json:"r_only,omitempty"`
	Bytes      []int   `json:"bytes,omitempty"`
	Data       string  `json:"data,omitempty"`
	source.Options
}

// Result is result.json. Each rank fills in what it knows, and Merge joins them.
type Result struct {
	Format  int     `json:"format"`
	Version string  `json:"version"`
	Command string  `json:"command"`
	Input   Input   `json:"input"`
	Options Options `json:"options"`

	Method     string             `json:"method"`
	Converged  *bool              `json:"converged"` // null if there was no tolerance
	Stopped    algorithms.Outcome `json:"stopped"`
	Iterations int                `json:"iterations"`
	Error      float64            `json:"error"`
	Values     []float64          `json:"values,omitempty"`
	Residuals  []float64          `json:"residuals,omitempty"`
	Fit        *float64           `json:"fit,omitempty"`
	Files      []string           `json:"files"`

	Workers     int     `json:"workers"`
	Restarts    int     `json:"restarts"`
	ResumedFrom int     `json:"resumed_from"`
	Seconds     Seconds `json:"seconds"`
	Traffic
	Ranks []Rank `json:"ranks"`
	// Labels says, for the coordinator alone, which lists of names label each file's rows and columns.
	Labels map[string][2]string `json:"labels,omitempty"`
}

// Input describes the data as it was understood.
type Input struct {
	Name    string        `json:"name"`
	Shape   []int         `json:"shape"`
	Sparse  bool          `json:"sparse"`
	Entries int           `json:"entries"`
	Format  source.Format `json:"format"`
	Type    string        `json:"type"`
	Missing int           `json:"missing,omitempty"`
	Columns []string      `json:"columns,omitempty"`
	Notes   []string      `json:"notes,omitempty"`
}

// Seconds is the time in each phase. Communicating and checkpoints are parts of the others.
type Seconds struct {
	Start       float64 `json:"start,omitempty"`
	Load        float64 `json:"load"`
	Compute     float64 `json:"compute"`
	Write       float64 `json:"write"`
	Communicate float64 `json:"communicate"`
	Checkpoint  float64 `json:"checkpoint"`
	Total       float64 `json:"total,omitempty"`
}

// Traffic counts what was sent between ranks.
type Traffic struct {
	Messages  int `json:"messages"`
	Bytes     int `json:"bytes"`
	WireBytes int `json:"wire_bytes"`
}

// Rank is one worker's part in a job.
type Rank struct {
	Name    string  `json:"name"`
	Threads int     `json:"threads"`
	Entries int     `json:"entries"`
	Kernels string  `json:"kernels"`
	Seconds Seconds `json:"seconds"`
	Traffic
}

// Merge returns rank 0's result with every rank's traffic summed, and the slowest rank's time for each phase.
func Merge(ranks []Result) Result {
	merged := ranks[0]
	merged.Ranks, merged.Workers = nil, len(ranks)
	for _, r := range ranks {
		merged.Ranks = append(merged.Ranks, r.Ranks...)
	}
	for _, r := range merged.Ranks {
		t, s := &merged.Traffic, &merged.Seconds
		t.Messages, t.Bytes, t.WireBytes = t.Messages+r.Messages, t.Bytes+r.Bytes, t.WireBytes+r.WireBytes
		s.Load, s.Compute, s.Write = max(s.Load, r.Seconds.Load), max(s.Compute, r.Seconds.Compute), max(s.Write, r.Seconds.Write)
		s.Communicate, s.Checkpoint = max(s.Communicate, r.Seconds.Communicate), max(s.Checkpoint, r.Seconds.Checkpoint)
	}
	return merged
}

// Phases of a job, as progress names them.
const (
	Loading   = "loading"
	Computing = "computing"
	Writing   = "writing"
)

// Progress is how far rank 0 has come. Error and Fraction are NaN where they are not known.
type Progress struct {
	Phase           string
	Iteration       int
	Error, Fraction float64
	Notes           []string // about the input, once it has been read
}
