package secrets

import "sync"

// ForgetPatterns has the next redaction parse the rules, as in a new process.
func ForgetPatterns() { sharedPatterns = sync.OnceValue(loadPatterns) }
