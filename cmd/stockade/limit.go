package main

type limitCmd struct{}
