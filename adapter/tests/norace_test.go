//go:build integration && linux && !race

package tests

const raceDetector = false
