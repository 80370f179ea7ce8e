package main

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/stockade-go/stockade/limit"
)

// parseRule reads NAME=LIMIT/WINDOW[,OPTION=VALUE]…. Package limit checks the values.
func parseRule(text string) (rule limit.Rule, err error) {
	parts := strings.Split(text, ",")
	name, rate, _ := strings.Cut(parts[0], "=")
	count, window, complete := strings.Cut(rate, "/")
	if !complete {
		return rule, errors.New("write it as NAME=LIMIT/WINDOW, such as api=10/1m")
	}
	rule.Name = strings.TrimSpace(name)
	if rule.Limit, err = strconv.ParseInt(strings.TrimSpace(count), 10, 64); err != nil {
		return rule, fmt.Errorf("the limit %q is not a whole number", count)
	}
	switch period := limit.Period(strings.TrimSpace(window)); period {
	case limit.Hour, limit.Day, limit.Week, limit.Month:
		rule.Calendar = period
	default:
		if rule.Window, err = time.ParseDuration(string(period)); err != nil {
			return rule, fmt.Errorf("the window %q is neither a duration, such as 500ms, 1m or 24h, nor hour, day, week or month", window)
		}
	}

	for _, option := range parts[1:] {
		field, value, _ := strings.Cut(strings.TrimSpace(option), "=")
		switch field {
		case "algorithm":
			rule.Algorithm = limit.Algorithm(value)
		case "zone":
			rule.Zone = value
		case "key":
			rule.Key = value
		case "burst":
			if rule.Burst, err = strconv.ParseInt(value, 10, 64); err != nil {
				return rule, fmt.Errorf("the burst %q is not a whole number", value)
			}
		case "ban":
			if rule.Ban, err = time.ParseDuration(value); err != nil {
				return rule, fmt.Errorf("the ban %q is not a duration, such as 15m", value)
			}
		default:
			return rule, fmt.Errorf("unknown option %q; use algorithm, ban, burst, zone or key", field)
		}
		if value == "" {
			return rule, fmt.Errorf("the option %s has no value", field)
		}
	}
	return rule, nil
}

// parseRuleToReset also takes a bare name, as any rule of that name finds the count.
func parseRuleToReset(text string) (limit.Rule, error) {
	if strings.Contains(text, "=") {
		return parseRule(text)
	}
	return limit.Rule{Name: text, Window: time.Second}, nil
}
