package worker

var RunJob = &runJob
