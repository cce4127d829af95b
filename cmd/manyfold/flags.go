package main

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
)

// choice is a flag that takes one of a few words.
type choice struct {
	value   *string
	allowed []string
}

// choose adds a flag whose default is the first of its values.
func choose[T ~string](cmd *cobra.Command, value *string, name, usage string, allowed ...T) {
	c := choice{value: value}
	for _, word := range allowed {
		c.allowed = append(c.allowed, string(word))
	}
	*value = c.allowed[0]
	c.allowed = slices.DeleteFunc(c.allowed, func(word string) bool { return word == "" })
	cmd.Flags().Var(c, name, usage)
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(c.allowed, cobra.ShellCompDirectiveNoFileComp)))
}

func (c choice) String() string { return *c.value }
func (c choice) Type() string   { return strings.Join(c.allowed, "|") }

func (c choice) Set(word string) error {
	if !slices.Contains(c.allowed, word) {
		return fmt.Errorf("it must be one of %s", strings.Join(c.allowed, ", "))
	}
	*c.value = word
	return nil
}

// count is a flag for a whole number from 1 up. It stays 0 unless given.
type count struct {
	value *int
	most  int
}

func (c count) String() string { return strconv.Itoa(*c.value) }
func (c count) Type() string   { return "N" }

func (c count) Set(text string) (err error) {
	if *c.value, err = strconv.Atoi(text); err == nil && *c.value > c.most {
		return fmt.Errorf("it must be at most %d", c.most)
	}
	if err != nil || *c.value < 1 {
		return errors.New("it must be a whole number, 1 or more")
	}
	return nil
}

func anyCount(value *int) count    { return count{value, math.MaxInt} }
func threadCount(value *int) count { return count{value, 4096} }

// size is a flag for an amount of memory, such as 512MB or 4GiB.
type size struct{ bytes *int }

func (s size) String() string { return strconv.Itoa(*s.bytes) }
func (s size) Type() string   { return "SIZE" }

func (s size) Set(text string) error {
	bytes, err := humanize.ParseBytes(text)
	if err != nil || bytes == 0 || bytes > math.MaxInt {
		return errors.New("it must be a size such as 512MB or 4GiB")
	}
	*s.bytes = int(bytes)
	return nil
}
