package probe

import "golang.org/x/sys/unix"

// HostProcessor returns the name of a Mac's processor, which Docker's virtual machine hides.
func HostProcessor() string {
	name, _ := unix.Sysctl("machdep.cpu.brand_string") // without it, the virtual machine's name stands
	return name
}
