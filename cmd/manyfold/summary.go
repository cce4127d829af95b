package main

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/manyfold-go/manyfold/algorithms"
	"github.com/manyfold-go/manyfold/internal/job"
	"github.com/manyfold-go/manyfold/internal/store"
)

const valuesShown = 8

func summary(r job.Result, valuesName, out string) string {
	var text strings.Builder
	line := func(label, value string) { fmt.Fprintf(&text, "  %-16s %s\n", label, value) }
	fmt.Fprintf(&text, "%s of %s (%s)\n", r.Command, r.Input.Name, describeInput(r.Input))

	var values []string
	for _, value := range r.Values[:min(len(r.Values), valuesShown)] {
		values = append(values, fmt.Sprintf("%.7g", value))
	}
	if more := len(r.Values) - valuesShown; more > 0 {
		values = append(values, fmt.Sprintf("… %d more", more))
	}
	line(valuesName, strings.Join(values, "  "))
	if r.Fit != nil {
		line("fit", fmt.Sprintf("%.6f", *r.Fit))
	}
	how := r.Method
	if r.Iterations > 0 {
		how += ", " + english.Plural(r.Iterations, "iteration", "")
	}
	line("error", fmt.Sprintf("%.2g (%s; %s)", r.Error, r.Stopped, how))
	where := fmt.Sprintf("%.2f s on %s", r.Seconds.Total, english.Plural(r.Workers, "worker", ""))
	if r.Restarts > 0 {
		where += ", after " + english.Plural(r.Restarts, "restart", "")
	}
	line("time", where)
	line("wrote", fmt.Sprintf("%s: %s %s", strings.TrimSuffix(out, "/")+"/", strings.Join(r.Files, " "), store.ResultFile))
	return text.String()
}

func describeInput(in job.Input) string {
	var sides []string
	for _, side := range in.Shape {
		sides = append(sides, humanize.Comma(int64(side)))
	}
	if in.Sparse {
		return fmt.Sprintf("%s, sparse, %s entries", strings.Join(sides, "×"), humanize.Comma(int64(in.Entries)))
	}
	return strings.Join(sides, "×") + ", dense"
}

func notConverged(r job.Result, out string) string {
	advice := "the error has stopped falling, so raise --tol"
	if r.Stopped == algorithms.OutOfIters {
		advice = "raise --iters or --tol"
	}
	return fmt.Sprintf("not converged: the error is %.2g after %s; %s. The results so far are in %s", r.Error, english.Plural(r.Iterations, "iteration", ""), advice, out)
}

func printJSON[T job.Result | []member](value T) error {
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}
