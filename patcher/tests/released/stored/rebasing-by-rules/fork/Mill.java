class Mill {
    void grind() {
        roller.feed(grain, 5);
    }
}
