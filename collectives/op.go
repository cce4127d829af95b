package collectives

import "github.com/manyfold-go/manyfold/internal/kernel"

// Op is an elementwise reduction.
type Op int

const (
	Sum Op = iota
	Max
	Min
)

func folder[T Number](op Op) fold {
	return func(into, frame []byte) {
		out := kernel.Cast[T](into)
		in := kernel.Cast[T](frame)[:len(out)]
		if _, doubles := any(T(0)).(float64); doubles && op == Sum {
			kernel.Combine(kernel.Cast[float64](into), 1, kernel.Cast[float64](frame), 1)
			return
		}
		for i, v := range in {
			switch op {
			case Sum:
				out[i] += v
			case Max:
				out[i] = max(out[i], v)
			case Min:
				out[i] = min(out[i], v)
			}
		}
	}
}
