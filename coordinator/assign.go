package coordinator

import (
	"cmp"
	"encoding/json"

	"github.com/manyfold-go/manyfold/internal/wire"
)

// assignments gives each rank its place. Members that draw on one pool of cores or memory get equal shares of it.
func (a *attempt) assignments() ([]*wire.Assign, error) {
	spec, err := json.Marshal(a.Spec)
	if err != nil {
		return nil, err
	}
	resume, err := a.checkpoints.beginAttempt(a.session, len(a.members))
	if err != nil {
		return nil, err
	}
	var addresses []string
	threadPools, memoryPools := map[string]int{}, map[string]int{}
	for _, m := range a.members {
		addresses = append(addresses, m.GetAddress())
		threadPools[m.GetThreadPool()]++
		memoryPools[m.GetMemoryPool()]++
	}
	threadPools[""], memoryPools[""] = 1, 1
	var all []*wire.Assign
	for rank, m := range a.members {
		all = append(all, &wire.Assign{
			Session: a.session, Rank: int32(rank), Addresses: addresses, Spec: spec,
			Threads: int32(cmp.Or(a.Threads, max(1, int(m.GetThreads())/threadPools[m.GetThreadPool()]))),
			Memory:  int64(cmp.Or(a.Memory, int(m.GetMemory())/memoryPools[m.GetMemoryPool()])),
			Inputs:  a.inputs.described, Output: a.folder.Path, Resume: resume,
		})
	}
	return all, nil
}
