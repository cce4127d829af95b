package main

import (
	"fmt"
	"math"
	"os"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/manyfold-go/manyfold/internal/job"
)

// status shows progress: a live bar on a terminal, and ever rarer plain lines elsewhere.
type status struct {
	out             *os.File
	quiet, terminal bool
	began           time.Time
	nextLine        time.Duration
	drawn           bool
}

func newStatus(out *os.File, quiet bool) *status {
	return &status{out: out, quiet: quiet, terminal: term.IsTerminal(int(out.Fd())), began: time.Now(), nextLine: 2 * time.Second}
}

func (s *status) progress(p job.Progress) {
	elapsed := time.Since(s.began)
	text := fmt.Sprintf("%-9s %4.0f s", p.Phase, elapsed.Seconds())
	if p.Iteration > 0 {
		text += fmt.Sprintf("  iteration %d", p.Iteration)
	}
	if p.Error < math.Inf(1) {
		text += fmt.Sprintf("  error %.1e", p.Error)
	}
	switch {
	case s.quiet:
	case s.terminal:
		const width = 20
		filled := 0
		if p.Fraction > 0 {
			filled = int(width * min(p.Fraction, 1))
		}
		fmt.Fprintf(s.out, "\r\x1b[K[%s%s] %s", strings.Repeat("=", filled), strings.Repeat(" ", width-filled), text)
		s.drawn = true
	case elapsed >= s.nextLine:
		fmt.Fprintln(s.out, text)
		s.nextLine = elapsed + min(elapsed, time.Minute)
	}
}

func (s *status) notice(message string) {
	if s.clear(); !s.quiet {
		fmt.Fprintln(s.out, "manyfold:", message)
	}
}

func (s *status) clear() {
	if s.drawn {
		fmt.Fprint(s.out, "\r\x1b[K")
	}
	s.drawn = false
}
