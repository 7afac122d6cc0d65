package probe

import "testing"

// The bounds are those of physics, not of any machine: they catch work that was left out, or a wrong unit.
func TestCalibrationIsInPlausibleUnits(t *testing.T) {
	machine, err := ReadMachineInfo()
	if err != nil {
		t.Fatal(err)
	}
	cpus := machine.CPUs().List()
	got, err := Calibrate(cpus[0], cpus[len(cpus)-1])
	if err != nil || got.SharedTouchSeconds < 1e-10 || got.PrivateTouchSeconds < 1e-9 || got.RoundTripSeconds < 1e-7 ||
		got.CopyBytesPerSecond > 1e12 || got.CopyBytesPerSecond <= 0 {
		t.Errorf("got %+v, %v", got, err)
	}
	t.Logf("%+v", got)
	if _, err := Calibrate(1023, cpus[0]); err == nil {
		t.Error("a CPU that the machine lacks was accepted")
	}
}
