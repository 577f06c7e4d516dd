package runner

import (
	"os"
	"strconv"
	"strings"
)

const knowsSockets = true

// tcpSockets lists the sandbox's TCP sockets that some process has open.
func tcpSockets() (list []socket) {
	port := func(address string) int {
		_, hex, _ := strings.Cut(address, ":")
		n, _ := strconv.ParseUint(hex, 16, 16)
		return int(n)
	}
	for _, table := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		text, _ := os.ReadFile(table) // A kernel may lack IPv6.
		for line := range strings.Lines(string(text)) {
			const local, remote, state, inode = 1, 2, 3, 9
			if f := strings.Fields(line); len(f) > inode && f[inode] != "0" {
				list = append(list, socket{name: "socket:[" + f[inode] + "]", port: port(f[local]), remotePort: port(f[remote]), listening: f[state] == "0A"})
			}
		}
	}
	return list
}

// sockets names the sockets that a command's processes have open.
func (j *job) sockets() map[string]bool {
	var folders []string
	all := processes()
	j.supervisor.mu.Lock()
	for _, p := range all {
		if p.pid != os.Getpid() && j.supervisor.owner(p) == j {
			folders = append(folders, "/proc/"+strconv.Itoa(p.pid)+"/fd/")
		}
	}
	j.supervisor.mu.Unlock()

	names := map[string]bool{}
	for _, folder := range folders {
		files, _ := os.ReadDir(folder) // The process may have ended.
		for _, file := range files {
			if name, _ := os.Readlink(folder + file.Name()); strings.HasPrefix(name, "socket:") {
				names[name] = true
			}
		}
	}
	return names
}
