//go:build linux && !amd64 && !arm64

package runner

const auditArch = 0

// signatures returns none, so commands are not traced on this architecture.
func signatures() map[int32]signature { return nil }
