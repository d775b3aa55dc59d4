//! One value for each input of a merge.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Three<T> {
    pub base: T,
    pub ours: T,
    pub theirs: T,
}

impl<T> Three<T> {
    pub fn same(value: T) -> Self
    where
        T: Copy,
    {
        Self { base: value, ours: value, theirs: value }
    }

    pub fn try_map<U>(self, mut convert: impl FnMut(T) -> Option<U>) -> Option<Three<U>> {
        Some(Three { base: convert(self.base)?, ours: convert(self.ours)?, theirs: convert(self.theirs)? })
    }

    pub fn map<U>(self, mut convert: impl FnMut(T) -> U) -> Three<U> {
        Three { base: convert(self.base), ours: convert(self.ours), theirs: convert(self.theirs) }
    }

    pub fn as_ref(&self) -> Three<&T> {
        Three { base: &self.base, ours: &self.ours, theirs: &self.theirs }
    }

    pub fn zip<U>(self, other: Three<U>) -> Three<(T, U)> {
        Three {
            base: (self.base, other.base),
            ours: (self.ours, other.ours),
            theirs: (self.theirs, other.theirs),
        }
    }

    /// The merged value, unless the sides changed it in different ways.
    pub fn pick(self) -> Option<T>
    where
        T: PartialEq,
    {
        self.pick_by(T::eq)
    }

    pub fn pick_by(self, same: impl Fn(&T, &T) -> bool) -> Option<T> {
        if same(&self.base, &self.theirs) || same(&self.ours, &self.theirs) {
            Some(self.ours)
        } else {
            same(&self.base, &self.ours).then_some(self.theirs)
        }
    }
}
