package backend

import (
	"slices"
	"unicode/utf8"

	"github.com/xdg-go/stringprep"
	"golang.org/x/text/unicode/norm"
)

// mongolianSoftHyphen is in RFC 3454's table B.1, and missing from the library's.
const mongolianSoftHyphen = 0x1806

var prohibitedInPasswords = []stringprep.Set{
	stringprep.TableA1, stringprep.TableC2_1, stringprep.TableC2_2, stringprep.TableC3, stringprep.TableC4,
	stringprep.TableC5, stringprep.TableC6, stringprep.TableC7, stringprep.TableC8, stringprep.TableC9,
}

// saslPrep prepares a password for SCRAM as PostgreSQL does. That is RFC 4013, except that the
// checks come before the normalisation, and a password that fails them is used as it is.
func saslPrep(password string) string {
	var mapped []rune
	for _, character := range password {
		if _, dropped := stringprep.TableB1.Map(character); stringprep.TableC1_2.Contains(character) {
			mapped = append(mapped, ' ')
		} else if !dropped && character != mongolianSoftHyphen {
			mapped = append(mapped, character)
		}
	}
	has := func(set stringprep.Set) bool { return slices.ContainsFunc(mapped, set.Contains) }
	if !utf8.ValidString(password) || len(mapped) == 0 || slices.ContainsFunc(prohibitedInPasswords, has) {
		return password
	}
	rightToLeft, leftToRight := stringprep.TableD1, stringprep.TableD2
	if has(rightToLeft) &&
		(has(leftToRight) || !rightToLeft.Contains(mapped[0]) || !rightToLeft.Contains(mapped[len(mapped)-1])) {
		return password
	}
	return norm.NFKC.String(string(mapped))
}
