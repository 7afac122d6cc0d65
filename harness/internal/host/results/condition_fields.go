package results

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A field converts one field of Conditions to text and back.
type field struct {
	get  func(Conditions) string
	set  func(*Conditions, string) error
	copy func(to *Conditions, from Conditions)
	// storedDefault is how samples.csv writes the default.
	storedDefault string
}

func newField[T any](of func(*Conditions) *T, format func(T) string, parse func(string) (T, error)) field {
	return field{
		get: func(c Conditions) string { return format(*of(&c)) },
		set: func(c *Conditions, text string) (err error) {
			*of(c), err = parse(text)
			return err
		},
		copy: func(to *Conditions, from Conditions) { *of(to) = *of(&from) },
	}
}

// switchField also reads true and false, as a plan file may spell them.
func switchField(off, on string, of func(*Conditions) *bool) field {
	words := map[bool]string{false: off, true: on}
	return newField(of, func(value bool) string { return words[value] }, func(text string) (bool, error) {
		switch strings.ToLower(text) {
		case off, "false":
			return false, nil
		case on, "true":
			return true, nil
		}
		return false, fmt.Errorf("choose %s, %s or %[1]s,%[2]s", off, on)
	})
}

// wordField holds one of some words. The default word is held as the empty string.
func wordField(standard string, others []string, of func(*Conditions) *string) field {
	format := func(word string) string { return cmp.Or(word, standard) }
	return newField(of, format, func(text string) (string, error) {
		switch word := strings.ToLower(text); {
		case word == standard:
			return "", nil
		case slices.Contains(others, word):
			return word, nil
		}
		return "", fmt.Errorf("choose among %s, %s", standard, strings.Join(others, ", "))
	})
}

func countField(most int, of func(*Conditions) *int) field {
	count := newField(of, strconv.Itoa, func(text string) (int, error) {
		number, err := strconv.Atoi(text)
		if err != nil || number < 1 || number > most {
			return 0, fmt.Errorf("give a whole number from 1 to %d", most)
		}
		return number, nil
	})
	count.storedDefault = "0"
	return count
}
