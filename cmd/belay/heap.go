package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// Go lets the heap double between collections. In a very large project, whose list of files
// is most of the heap, that would double Belay's memory. So a heap grows by headroom at most,
// or by minGrowth percent if that is more, as collections must not crowd out the work.
const (
	headroom  = 16 << 20
	minGrowth = 25
)

// paceCollector holds the heap to that from now on, unless the user has set GOGC.
func paceCollector() {
	if os.Getenv("GOGC") == "" {
		afterCollection(100)
	}
}

// adjustGrowth runs after each collection, and is given the percentage in force.
func adjustGrowth(percent int) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	next := max(minGrowth, int(100*headroom/max(headroom, live[0].Value.Uint64())))
	if next != percent {
		debug.SetGCPercent(next)
	}
	afterCollection(next)
}

// afterCollection has adjustGrowth run when an object that nothing refers to is freed.
func afterCollection(percent int) {
	runtime.AddCleanup(new(*int), adjustGrowth, percent)
}
