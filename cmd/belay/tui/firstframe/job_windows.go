package firstframe

// inBackground reports false, as a console has no background jobs.
func inBackground() bool { return false }
