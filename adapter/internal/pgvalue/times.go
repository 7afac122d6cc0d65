package pgvalue

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/jackc/pgx/v5/pgtype"

	"flightbench/adapter/internal/frame"
)

const (
	microsPerSecond = 1_000_000
	secondsPerDay   = 86_400
	microsPerDay    = secondsPerDay * microsPerSecond
	// epochDays is from Arrow's epoch, 1970, to PostgreSQL's, 2000.
	epochDays = 10_957
)

var errTimeOverflow = errors.New("a date or time is out of PostgreSQL's range (SQLSTATE 22008)")

func timeSource(values arrow.Array) source {
	switch typed := values.(type) {
	case *array.Date32:
		return dates(func(row int) int64 { return int64(typed.Value(row)) })
	case *array.Date64:
		return dates(func(row int) int64 { return floorDivide(int64(typed.Value(row)), secondsPerDay*1000) })
	case *array.Time32:
		return clockTimes{newTicks(typed.Values(), typed.DataType())}
	case *array.Time64:
		return clockTimes{newTicks(typed.Values(), typed.DataType())}
	case *array.Timestamp:
		return timestamps{newTicks(typed.Values(), typed.DataType()), typed.DataType().(*arrow.TimestampType).TimeZone != ""}
	default:
		return intervalSource(values)
	}
}

// ticks are counts of some unit of time.
type ticks struct {
	count func(row int) int64
	unit  arrow.TimeUnit
}

func newTicks[T ~int32 | ~int64](values []T, dataType arrow.DataType) ticks {
	return ticks{func(row int) int64 { return int64(values[row]) }, dataType.(arrow.TemporalWithUnit).TimeUnit()}
}

func (t ticks) micros(row int) (int64, error) { return toMicros(t.count(row), t.unit) }

// exact is that long after 1970 began, to the nanosecond.
func (t ticks) exact(row int) time.Time { return arrow.Timestamp(t.count(row)).ToTime(t.unit) }

func toMicros(count int64, unit arrow.TimeUnit) (int64, error) {
	if unit == arrow.Nanosecond {
		// Before 1970 the fraction that a clock shows still counts forward from a whole second.
		seconds, nanos := count/1e9, count%1e9
		if nanos < 0 {
			seconds, nanos = seconds-1, nanos+1e9
		}
		return seconds*microsPerSecond + roundToMicros(nanos), nil
	}
	factor := int64(unit.Multiplier() / time.Microsecond)
	if count > math.MaxInt64/factor || count < math.MinInt64/factor {
		return 0, errTimeOverflow
	}
	return count * factor, nil
}

// roundToMicros does PostgreSQL's own sums, in floating point, so that ties fall the same way.
func roundToMicros(nanos int64) int64 {
	return int64(math.RoundToEven(float64(nanos) / 1e9 * microsPerSecond))
}

func floorDivide(dividend, divisor int64) int64 {
	quotient := dividend / divisor
	if dividend%divisor < 0 {
		quotient--
	}
	return quotient
}

func appendInfinity(out []byte, sign int64) []byte {
	if sign < 0 {
		out = append(out, '-')
	}
	return append(out, "infinity"...)
}

// appendMoment writes an ISO date, which no DateStyle can misread, and then the rest by a layout.
func appendMoment(out []byte, moment time.Time, layout string) []byte {
	year, era := moment.Year(), ""
	if year < 1 {
		year, era = 1-year, " BC"
	}
	return append(moment.AppendFormat(fmt.Appendf(out, "%04d", year), layout), era...)
}

// dates are days since 1970.
type dates func(row int) int64

func (dates) natural() SQLType { return SQLType{"date", pgtype.DateOID, pgtype.DateArrayOID} }

func (d dates) text(frame.Type) appender {
	return func(out []byte, row int) ([]byte, error) {
		days := d(row)
		if days == math.MaxInt32 || days == -math.MaxInt32 {
			return appendInfinity(out, days), nil
		}
		return appendMoment(out, time.Unix(days*secondsPerDay, 0).UTC(), "-01-02"), nil
	}
}

func (d dates) json() appender { return inQuotes(d.text(frame.Type{})) }

func (d dates) binary(target frame.Type) appender {
	if target.OID != pgtype.DateOID {
		return nil
	}
	return func(out []byte, row int) ([]byte, error) {
		days, err := shiftEpoch(d(row), epochDays, math.MaxInt32)
		return binary.BigEndian.AppendUint32(out, uint32(days)), err
	}
}

// shiftEpoch moves a count to PostgreSQL's epoch. ±infinity is ±largest in Arrow, and the two ends
// of the integer's range in PostgreSQL.
func shiftEpoch(count, epoch, largest int64) (int64, error) {
	switch {
	case count == largest:
		return largest, nil
	case count == -largest:
		return -largest - 1, nil
	case count > largest || count < -largest+epoch:
		return 0, errTimeOverflow
	default:
		return count - epoch, nil
	}
}

type timestamps struct {
	ticks
	// zoned values are instants. Others are readings of a clock, which a timestamptz column takes
	// in the session's time zone.
	zoned bool
}

func (t timestamps) natural() SQLType {
	if t.zoned {
		return SQLType{"timestamptz", pgtype.TimestamptzOID, pgtype.TimestamptzArrayOID}
	}
	return SQLType{"timestamp", pgtype.TimestampOID, pgtype.TimestampArrayOID}
}

func (t timestamps) text(frame.Type) appender {
	layout := "-01-02 15:04:05.999999"
	if t.zoned {
		layout += "-07"
	}
	return func(out []byte, row int) ([]byte, error) {
		micros, err := t.micros(row)
		if micros == math.MaxInt64 || micros == -math.MaxInt64 {
			return appendInfinity(out, micros), nil
		}
		return appendMoment(out, time.UnixMicro(micros).UTC(), layout), err
	}
}

func (t timestamps) json() appender {
	layout := "-01-02T15:04:05.999999999"
	if t.zoned {
		layout += "-07:00"
	}
	return inQuotes(func(out []byte, row int) ([]byte, error) {
		micros, err := t.micros(row)
		if micros == math.MaxInt64 || micros == -math.MaxInt64 {
			return appendInfinity(out, micros), nil
		}
		return appendMoment(out, t.exact(row), layout), err
	})
}

func (t timestamps) binary(target frame.Type) appender {
	if target.OID != pgtype.TimestampOID && target.OID != t.natural().OID {
		return nil
	}
	return func(out []byte, row int) ([]byte, error) {
		micros, err := t.micros(row)
		if err != nil {
			return nil, err
		}
		micros, err = shiftEpoch(micros, epochDays*microsPerDay, math.MaxInt64)
		return binary.BigEndian.AppendUint64(out, uint64(micros)), err
	}
}

// clockTimes are times of day.
type clockTimes struct{ ticks }

func (clockTimes) natural() SQLType { return SQLType{"time", pgtype.TimeOID, pgtype.TimeArrayOID} }

func (c clockTimes) ofDay(row int) (int64, error) {
	micros, err := c.micros(row)
	if err != nil || micros < 0 || micros > microsPerDay {
		return 0, errors.New("a time of day is outside 00:00 to 24:00 (SQLSTATE 22008); if it is a moment, " +
			"cast its parameter to timestamptz")
	}
	return micros, nil
}

func (c clockTimes) text(target frame.Type) appender {
	if target.OID == pgtype.TimestampOID || target.OID == pgtype.TimestamptzOID || target.OID == pgtype.DateOID {
		// arrow-go's database/sql driver sends a time.Time as a time64 that counts from 1970.
		return timestamps{c.ticks, true}.text(target)
	}
	return func(out []byte, row int) ([]byte, error) {
		micros, err := c.ofDay(row)
		seconds := micros / microsPerSecond
		return fmt.Appendf(out, "%02d:%02d:%02d.%06d", seconds/3600, seconds/60%60, seconds%60, micros%microsPerSecond), err
	}
}

func (c clockTimes) json() appender {
	return inQuotes(func(out []byte, row int) ([]byte, error) {
		_, err := c.ofDay(row)
		// The hour may be 24.
		moment := c.exact(row)
		return moment.AppendFormat(fmt.Appendf(out, "%02d", moment.Unix()/3600), ":04:05.999999999"), err
	})
}

func (c clockTimes) binary(target frame.Type) appender {
	if target.OID != pgtype.TimeOID {
		return nil
	}
	return func(out []byte, row int) ([]byte, error) {
		micros, err := c.ofDay(row)
		return binary.BigEndian.AppendUint64(out, uint64(micros)), err
	}
}
