//go:build !darwin

package probe

// HostProcessor returns the name of a Mac's processor. It is empty on other systems, whose containers see the name.
func HostProcessor() string {
	return ""
}
