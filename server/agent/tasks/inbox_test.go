package tasks

import (
	"testing"
	"time"
)

func TestASenderLearnsWhetherATaskTookItsOrder(t *testing.T) {
	t.Parallel()
	for _, takes := range []bool{true, false} {
		process := &Task{Summary: Summary{ID: "a"}}
		release, err := Store{dir: t.TempDir()}.Create(process)
		if err != nil {
			t.Fatal(err)
		}
		sender, ended := *process, make(chan error)
		go func() {
			defer release()
			for takes && process.TakeOrders() == nil {
				time.Sleep(time.Millisecond)
			}
			process.Status = Done
			ended <- process.Save()
		}()
		taken, err := sender.Deliver(t.Context(), Order{Message: "One more thing."})
		if saveErr := <-ended; taken != takes || err != nil || saveErr != nil || sender.TakeOrders() != nil {
			t.Errorf("the process takes it: %v, and the sender learns %v (%v, %v)", takes, taken, err, saveErr)
		}
	}
}
