package cli

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/docker/go-units"

	"flightbench/harness/internal/host/experiment"
	"flightbench/harness/internal/host/results"
)

func wholeNumber(value *int, least, most int) func(string) error {
	return func(text string) (err error) {
		*value, err = strconv.Atoi(text)
		if err != nil || *value < least || *value > most {
			return fmt.Errorf("give a whole number from %d to %d", least, most)
		}
		return nil
	}
}

func cpuList(value *string) func(string) error {
	return func(text string) error {
		cpus, err := experiment.ParseCPUs(text)
		*value = cpus.String()
		if err != nil || cpus.IsEmpty() {
			return errors.New("write a list of CPUs like 0 or 0-3,8")
		}
		return nil
	}
}

func memory(value *int64) func(string) error {
	return func(text string) (err error) {
		*value, err = units.RAMInBytes(text)
		if err != nil || *value <= 0 {
			return errors.New("write an amount of memory like 512M or 4G")
		}
		return nil
	}
}

// subset reads a comma-separated choice among known names.
func subset(value *[]string, known []string) func(string) error {
	return func(text string) error {
		*value = strings.Split(text, ",")
		for _, name := range *value {
			if !slices.Contains(known, name) {
				return errors.New("choose among " + strings.Join(known, ", "))
			}
		}
		return nil
	}
}

// errEmpty keeps an unset shell variable from turning into a default.
var errEmpty = errors.New("it is empty: give it a value, or leave it out")

func label(value *string) func(string) error {
	const longest = 60
	return func(given string) error {
		*value = strings.TrimSpace(given)
		unprintable := func(r rune) bool { return !unicode.IsPrint(r) || r == utf8.RuneError }
		if *value == "" || utf8.RuneCountInString(*value) > longest || strings.ContainsFunc(*value, unprintable) {
			return fmt.Errorf("write one line of 1 to %d characters", longest)
		}
		return nil
	}
}

func seed(value **int64) func(string) error {
	return func(given string) error {
		var number int
		err := wholeNumber(&number, 0, 1<<53)(given)
		*value = new(int64(number))
		return err
	}
}

func duration(value *time.Duration) func(string) error {
	return func(given string) error {
		parsed, err := time.ParseDuration(given)
		if err != nil || parsed <= 0 {
			return errors.New("write a time like 90s or 10m")
		}
		*value = parsed
		return nil
	}
}

func runtimeName(value *results.Runtime) func(string) error {
	return func(given string) error {
		*value = results.Runtime(given)
		if *value != results.RuntimeDocker && *value != results.RuntimeLocal {
			return errors.New("choose docker or local")
		}
		return nil
	}
}

func ipAddress(value *netip.Addr) func(string) error {
	return func(given string) error {
		address, err := netip.ParseAddr(given)
		if err != nil || address.IsUnspecified() {
			return errors.New("give one IP address of the server's machine")
		}
		*value = address
		return nil
	}
}

// conditionValues reads a comma-separated list of one condition's values.
func conditionValues(all experiment.ConditionValues, condition results.Condition) func(string) error {
	return func(given string) error {
		all[condition.Name] = strings.Split(given, ",")
		for _, value := range all[condition.Name] {
			if err := condition.Set(new(results.Conditions), value); err != nil {
				return err
			}
		}
		return nil
	}
}
