package sandbox

import (
	"fmt"
	"os"
	"strconv"
	"strings"
)

// addAccount makes the user's entry in /etc/passwd name the private home. Java, ssh and others
// look for home there, and not in HOME. Most users' entry does so already, and needs no mount.
func (p *planner) addAccount() {
	path, _ := p.followLinks("/etc/passwd")
	original := readSmall(path)
	if original == "" {
		return
	}
	if edited := withAccount(original, p.vars["USER"], os.Getuid(), os.Getgid(), p.guestHome); edited != original {
		p.addFile(path, edited)
	}
}

// withAccount returns the text of a passwd file in which uid has the given home. It adds an entry
// if there is none, as for a user from a directory service, which commands cannot reach.
func withAccount(passwd, name string, uid, gid int, home string) string {
	const uidField, homeField, fieldCount = 2, 5, 7
	if strings.ContainsAny(name+home, ":\n") { // The format has no way to quote these.
		return passwd
	}
	lines, id := strings.Split(passwd, "\n"), strconv.Itoa(uid)
	for i, line := range lines {
		if fields := strings.Split(line, ":"); len(fields) == fieldCount && fields[uidField] == id {
			fields[homeField] = home
			lines[i] = strings.Join(fields, ":")
			return strings.Join(lines, "\n")
		}
	}
	return fmt.Sprintf("%s\n%s:x:%d:%d::%s:/bin/sh\n", strings.TrimSuffix(passwd, "\n"), name, uid, gid, home)
}
